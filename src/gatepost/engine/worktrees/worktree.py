"""One branch with its folder: making it, putting it back, committing to it and removing it."""

import os
import re
import shutil
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from gatepost.engine.errors import TaskError
from gatepost.engine.worktrees.checkout import Checkout
from gatepost.engine.worktrees.git import GitError, git, git_or_none, locked
from gatepost.journal import TaskPath

_NOBODY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Gatepost"), ("EMAIL", "gatepost@localhost"))
}
_UNDER_WAY = ("rebase-merge", "rebase-apply", "sequencer")
"""Git's notes on a half-done rebase, `am` or cherry-pick, which a reset leaves."""


class Restored(NamedTuple):
    checkout: Checkout
    undone: str | None
    """The commit that keeps what had to go."""
    had_moved: bool
    """Commits were among it."""


def run_folder(run_id: str, identity: str) -> Path:
    """Outside any checkout, whose tools and instructions would otherwise reach into it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    return cache / "gatepost/worktrees" / f"{re.sub('[.:]', '-', run_id[:50])}-{identity[:6]}"


@dataclass(frozen=True)
class Worktree:
    folder: Path
    """Its last two names are the branch's too."""

    @classmethod
    def of(cls, run: Path, owner: TaskPath) -> Self:
        """Name a task's worktree. `each[3]/fix` becomes `each.3+fix`, as git allows no bracket."""
        return cls(run / str(owner).translate(str.maketrans("[/@", ".+=", "]")))

    @property
    def branch(self) -> str:
        return f"gatepost/{self.folder.parent.name}/{self.folder.name}"

    @property
    def _ref(self) -> str:
        return f"refs/heads/{self.branch}"

    @property
    def _undone_ref(self) -> str:
        # Not `refs/BRANCH`, which git would take the branch's own name for.
        return f"refs/undone/{self.branch}"

    def turn(self) -> AbstractAsyncContextManager[None]:
        """Lock the worktree. Its run's folder is made private, as the repository may be."""
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return locked(self.folder.with_name(f"{self.folder.name}.turn"))

    async def restore(self, repository: Path, commit: str) -> Restored:
        """Make the branch and the folder that commit, whatever state they are in."""
        checkout = await self._checkout(repository, commit)
        # What a killed git leaves. It is our turn, so no living one holds them.
        ours = (repository / f"{ref}.lock" for ref in (self._ref, self._undone_ref))
        for stale in (*checkout.git_dir.glob("*.lock"), *ours):
            stale.unlink(missing_ok=True)
        for name in _UNDER_WAY:
            shutil.rmtree(checkout.git_dir / name, ignore_errors=True)
        tip, head = [await self._commit_of(checkout, ref) for ref in (self._ref, "HEAD")]
        others = [each for each in (tip, head) if each and each != commit]
        tree, undone = await checkout.snapshot(), None
        if others or tree != await checkout.git("rev-parse", f"{commit}^{{tree}}"):
            earlier = await self._commit_of(checkout, self._undone_ref)
            parents = [*(others or [commit]), *filter(None, [earlier])]
            undone = await _new_commit(checkout, tree, parents, f"Undone in {self.branch}")
            await checkout.git("update-ref", self._undone_ref, undone)
        await self._point_at(checkout, commit, "--hard")
        if undone:
            await checkout.git("clean", "-fdq")
        return Restored(checkout, undone, bool(others))

    async def history_mark(self, checkout: Checkout) -> list[object]:
        """Changes whenever work in the folder is undone, or the folder is made anew."""
        made = (self.folder / ".git").stat().st_mtime_ns
        return [made, await self._commit_of(checkout, self._undone_ref)]

    async def commit(self, checkout: Checkout, last: str, message: str) -> str:
        """Commit the files as they are, on top of any commits that the task made itself."""
        parent = await self._commit_of(checkout, "HEAD") or last
        if parent != last and await git_or_none(self.folder, "merge-base", last, parent) != last:
            parent = last  # It has rewritten history, in which rows name their commits.
        tree = await checkout.snapshot()
        if tree != await checkout.git("rev-parse", f"{parent}^{{tree}}"):
            parent = await _new_commit(checkout, tree, [parent], message)
        await self._point_at(checkout, parent, "--mixed")
        return parent

    async def remove(self, repository: Path | None) -> None:
        """Remove the folder, and the branch if the repository's own HEAD has all of it.

        The ref of what was undone stays, since a person's edits may be among that.
        """
        if (checkout := await self.as_it_is()) and checkout.repository != checkout.git_dir:
            repository = checkout.repository
        shutil.rmtree(self.folder, ignore_errors=True)
        if repository:
            await git_or_none(repository, "worktree", "remove", "--force", str(self.folder))
            if await git_or_none(repository, "rev-list", "-1", f"HEAD..{self._ref}") == "":
                await git_or_none(repository, "branch", "-D", self.branch)

    async def as_it_is(self) -> Checkout | None:
        return await Checkout.at(self.folder)

    async def _checkout(self, repository: Path, commit: str) -> Checkout:
        if (checkout := await self.as_it_is()) and checkout.repository == repository:
            return checkout
        shutil.rmtree(self.folder, ignore_errors=True)
        # Git fails if it reads the list of worktrees while another is being added.
        async with locked(repository / "gatepost.turn"):
            add = ("add", "--quiet", "--force", "--force", "--detach", str(self.folder), commit)
            await git(repository, "worktree", *add)
        return await Checkout.around(self.folder)

    async def _point_at(self, checkout: Checkout, commit: str, mode: str) -> None:
        await checkout.git("symbolic-ref", "HEAD", self._ref)
        await checkout.git("reset", "--quiet", mode, commit)

    async def _commit_of(self, checkout: Checkout, ref: str) -> str | None:
        return await checkout.git("rev-list", "--ignore-missing", "-1", ref, "--") or None


async def starting_point(folder: Path) -> tuple[Path, str]:
    """Return the repository there, and the commit that it has checked out. Raises `TaskError`."""
    try:
        found = await git(folder, "rev-parse", "--path-format=absolute", "--git-common-dir")
    except GitError as error:
        raise TaskError(f"`worktree` needs a git repository, but {error}") from None
    if inside := await git(folder, "rev-parse", "--show-prefix"):
        raise TaskError(
            f"{folder} is only a folder in a git repository; "
            f"give `worktree` the repository, and `cwd: {inside.rstrip('/')}`"
        )
    if not (head := await git_or_none(folder, "rev-parse", "--verify", "HEAD^{commit}")):
        raise TaskError(f"the repository {folder} has no commit to start a branch from; make one")
    if await git_or_none(folder, "show-ref", "--verify", "refs/heads/gatepost"):
        raise TaskError(
            f'the branch "gatepost" of {folder} is in the way of gatepost/RUN/TASK; rename it'
        )
    return Path(found), head


async def _new_commit(checkout: Checkout, tree: str, parents: list[str], message: str) -> str:
    has_author = await git_or_none(checkout.top, "var", "GIT_COMMITTER_IDENT")
    flags = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
    return await checkout.git(
        "commit-tree", tree, *flags, "-m", message, **({} if has_author else _NOBODY)
    )
