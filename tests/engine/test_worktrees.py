"""`worktree` and `changes`, on real repositories."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from support.project import wait_until
from support.repository import Repository

import gatepost

USES = "steps: [{id: job, worktree: shop, uses: job.yml}]"
APPROVED = """
    steps:
      - {id: edit, script: echo new >> src/a}
      - {id: approve, predecessor: edit, human: "Merge {{ worktrees.edit.diffstat }}?"}
"""
MERGED = """
    steps:
      - {id: job, worktree: shop, uses: job.yml}
      - id: merge
        predecessor: job
        cwd: shop
        env: {BRANCH: "{{ worktrees.job.branch }}"}
        script: git merge $BRANCH
"""


@pytest.fixture
def shop(project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "the cache"))
    files = {"src/a": "a\n", "README": "read\n", ".gitignore": "build\n"}
    return Repository(project.folder / "shop", files)


def commit_in(shop, tree, name):
    Path(tree["folder"], name).write_text("late\n")
    shop.git("-C", tree["folder"], "add", name)
    shop.git("-C", tree["folder"], "commit", "-m", name)


def test_each_item_has_a_branch_and_the_users_checkout_is_untouched(project, shop):
    project.write("shop/README", "mine, and not yet committed\n")
    project.write("shop/.git/hooks/post-checkout", "#!/bin/sh\nexit 1\n").chmod(0o755)
    before = shop.git("status", "--porcelain", "--branch")
    trees = project.output("""
        steps:
          - id: edit
            for_each: "['x', 'y']"
            worktree: shop
            cwd: src
            env: {WORD: "{{ item }}"}
            script: echo $WORD >> a
          - {id: trees, predecessor: edit, value: "{{ worktrees.edit }}"}
    """)
    assert [shop.show(tree["branch"], "src/a") for tree in trees] == [["a", "x"], ["a", "y"]]
    assert [tree["commit"] for tree in trees] == [shop.git("rev-parse", b) for b in shop.branches()]
    assert "src/a | 1 +" in trees[0]["diffstat"]
    assert Path(trees[0]["folder"]).parent.stat().st_mode & 0o077 == 0
    assert shop.show(trees[0]["commit"], "README") == ["read"]
    assert shop.git("status", "--porcelain", "--branch") == before
    assert trees[1]["branch"] in project.cli("show", "last").out


def test_tasks_side_by_side_take_turns_and_a_failed_one_leaves_nothing(project, shop):
    project.workflow(
        """
        steps:
          - {id: one, script: echo 1 > one}
          - {id: bad, script: echo 0 > bad; exit 1, on_error: continue}
          - {id: two, script: "echo 2 > two; git add two; git commit -qm Own; echo 3 > three"}
          - {id: idle, predecessor: [one, two], script: "true"}
        """,
        "job.yml",
    )
    tree = project.run(USES).steps["job"]["worktree"]
    changed = shop.git("diff", "--name-only", "main", tree["commit"])
    assert changed.split() == ["one", "three", "two"]
    assert sorted(shop.git("log", "--format=%s", f"main..{tree['branch']}").split()) == [
        "Own",
        "one",
        "two",
    ]


@pytest.mark.parametrize(
    "kind", ["script: sh {}", "prompt: Go on, schema: text, model: 'command:sh {}'"]
)
def test_an_attempt_starts_from_the_last_commit_but_a_repair_goes_on(project, shop, kind):
    script = project.write(
        "../edit.sh", "mkdir -p build; echo n >> build/n; echo new | tee -a src/a\n"
    )
    script = script.resolve()
    repairs = ", max_retries: 1" if "prompt" in kind else ""
    check = f"test $(grep -c n build/n) = {4 if repairs else 2}"
    step = f"id: a, worktree: shop, attempts: 2, checks: [{{script: {check}}}]{repairs}"
    tree = project.run(f"steps: [{{{step}, {kind.format(script)}}}]").steps["a"]["worktree"]
    assert shop.show(tree["commit"], "src/a").count("new") == (2 if repairs else 1)


def test_rounds_build_on_each_other(project, shop):
    step = "{id: a, worktree: shop, script: echo x >> src/a; grep -c x src/a, until: output == '3'}"
    tree = project.run(f"steps: [{step}]").steps["a"]["worktree"]
    assert shop.git("rev-list", "--count", f"main..{tree['commit']}") == "3"


@pytest.mark.parametrize("harm", ["true", "touch $(git rev-parse --git-dir)/index.lock", "rm .git"])
def test_a_resume_undoes_what_a_killed_task_had_done(project, shop, harm):
    once = (
        f'test -e "$GATEPOST_WORKFLOW_DIR/once" || {{ {harm}; touch "$GATEPOST_WORKFLOW_DIR/once"'
    )
    steps = [
        {"id": "first", "script": "echo first >> src/a"},
        {
            "id": "next",
            "predecessor": "first",
            "script": f"echo next >> src/a; {once}; sleep 60; }}",
        },
    ]
    project.workflow(f"steps: {json.dumps(steps)}", "job.yml")
    project.workflow(USES)
    process = project.start("run")
    wait_until((project.folder / "once").exists)
    process.kill()
    process.wait()
    tree = gatepost.resume("last").steps["job"]["worktree"]
    assert shop.show(tree["branch"], "src/a") == ["a", "first", "next"]


def test_a_fork_goes_on_on_a_new_branch_without_what_it_left_out(project, shop):
    project.workflow(
        """
        steps:
          - {id: kept, script: echo kept >> src/a}
          - {id: again, predecessor: kept, script: echo old >> src/a}
          - {id: beside, predecessor: kept, script: echo beside >> README}
        """,
        "job.yml",
    )
    first = project.run(USES, concurrency=1).steps["job"]["worktree"]
    project.edit("old", "new", "job.yml")
    shop.git("commit", "--allow-empty", "-m", "Later")
    fork = project.cli("fork", "last", "--from", "job/again", "--json").json["steps"]["job"]
    assert shop.git("rev-parse", first["branch"]) == first["commit"]
    assert shop.show(fork["worktree"]["branch"], "src/a") == ["a", "kept", "new"]
    assert shop.show(fork["worktree"]["branch"], "README") == ["read", "beside"]
    assert fork["worktree"]["base"] == first["base"]


def test_an_answer_records_who_saw_which_commit_and_nothing_later_is_merged(project, shop):
    project.workflow(APPROVED, "job.yml")
    assert project.run(MERGED).status == "waiting"
    [(details,)] = project.sql("SELECT details FROM tasks WHERE path = 'job/edit'")
    tree = json.loads(details)["worktree"]
    commit_in(shop, tree, "before")
    ran = project.cli("answer", "last", "approve", "--approve")
    assert (ran.status, "was put back" in ran.err) == (0, True)
    assert shop.git("rev-parse", "main") == tree["commit"]
    kept = ran.err.partition("kept as the commit ")[2][:12]
    assert shop.show(kept, "before") == ["late"]
    shown = project.cli("show", "last", "job/approve").out
    assert "(by " in shown
    assert f"saw {tree['branch']} at {tree['commit']}" in shown


def test_a_commit_to_a_finished_branch_is_not_merged_under_an_approval(project, shop):
    record = project.run("""
        steps:
          - {id: edit, worktree: shop, script: echo new >> src/a}
          - {id: approve, predecessor: edit, human: Merge it}
          - id: merge
            predecessor: [edit, approve]
            cwd: shop
            env: {BRANCH: "{{ worktrees.edit.branch }}"}
            script: git merge $BRANCH
    """)
    commit_in(shop, tree := record.steps["edit"]["worktree"], "late")
    assert project.cli("answer", "last", "approve", "--approve").status == 0
    assert shop.git("rev-parse", "main") == tree["commit"]
    assert tree["commit"] in project.cli("show", "last", "approve").out


def test_an_answer_to_a_commit_that_is_no_longer_the_last_is_refused(project, shop):
    steps = "[{id: approve, human: Merge it}, {id: edit, script: echo new >> src/a}]"
    project.workflow(f"steps: {steps}", "job.yml")
    project.run(USES, concurrency=1)
    assert "has changed since" in project.cli("answer", "last", "approve", "--approve").err
    gatepost.resume("last")
    assert project.cli("answer", "last", "approve", "--approve").status == 0


@pytest.mark.parametrize("hiding", ["", "env -u GATEPOST_RUN_ID -u GATEPOST_TASK_KEY"])
def test_a_task_may_not_answer_for_a_person(project, hiding):
    answer = f"{hiding} {sys.executable} -m gatepost answer last approve --approve"
    record = project.run(f"steps: [{{id: approve, human: Well}}, {{id: sly, script: {answer}}}]")
    assert "may not answer for a person" in record.error
    assert project.sql("SELECT status FROM tasks WHERE path = 'approve'") == [("waiting",)]


@pytest.mark.parametrize("is_cache_cleared", [False, True])
def test_prune_removes_the_folders_and_only_merged_branches(project, shop, is_cache_cleared):
    step = "{id: a, for_each: '[1, 2]', worktree: shop, script: echo $GATEPOST_TASK_KEY > key}"
    merged, unmerged = project.run(f"steps: [{step}]").steps["a"]["worktree"]
    shop.git("merge", merged["branch"])
    if is_cache_cleared:
        shutil.rmtree(Path(merged["folder"]).parent)
    assert project.cli("prune", "--older-than", 0).status == 0
    assert shop.branches() == [unmerged["branch"]]
    assert not Path(merged["folder"]).parent.exists()
    assert len(shop.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize("place", ["worktree: shop", "cwd: shop"])
@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ("echo new > 'src/é b'", None),
        ("rm src/a", None),
        ("mkdir build; echo new > build/a", "no file was changed"),
        ("echo new >> src/a; mv README src/", "undo the changes to README"),
    ],
)
def test_changes_must_be_some_and_only_where_allowed(project, shop, place, script, fault):
    project.write("shop/mine", "from before the task")
    record = project.run(
        f'steps: [{{id: a, {place}, script: "{script}", checks: [changes: src/**]}}]'
    )
    assert fault in record.error if fault else record.error is None
    assert shop.git("diff", "--cached") == ""


def test_the_changes_of_a_used_workflow_are_those_of_all_its_steps(project, shop):
    last = "{id: b, predecessor: a, script: echo 2 >> src/a}"
    project.workflow(f"steps: [{{id: a, script: echo 1 >> README}}, {last}]", "job.yml")
    record = project.run(USES.replace("}]", ", checks: [changes: src]}]"))
    assert "undo the changes to README" in record.error


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ("worktree: nowhere", "needs a git repository"),
        ("worktree: shop/src", "`cwd: src`"),
        ("worktree: empty", "has no commit"),
        ("checks: [changes: src]", "needs a git checkout"),
        ("worktree: shop, cwd: /", "outside the step's worktree"),
        ("worktree: shop, checks: [changes: /src]", 'cannot take "/src"'),
        ("worktree: shop, checks: [changes: '*.{c,h}']", "list each"),
    ],
)
def test_what_is_no_repository_is_named(project, shop, keys, complaint):
    shop.git("init", "../empty")
    assert complaint in project.run(f"steps: [{{id: a, script: echo, {keys}}}]").error


def test_a_machine_with_no_git_identity_commits_all_the_same(project, shop, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    shop.git("config", "--remove-section", "user")
    shop.git("config", "user.useConfigOnly", "true")
    tree = project.run("steps: [{id: a, worktree: shop, script: echo 1 > b}]").steps["a"][
        "worktree"
    ]
    assert shop.git("log", "-1", "--format=%an", tree["commit"]) == "Gatepost"


def test_a_branch_that_is_in_the_way_is_named(project, shop):
    shop.git("branch", "gatepost")
    assert "rename it" in project.run("steps: [{id: a, worktree: shop, script: echo}]").error


@pytest.mark.parametrize("making", ["init -q", "clone -q ."])
def test_a_repository_that_a_task_makes_is_left_out_with_a_warning(project, shop, making):
    steps = f"[{{id: a, script: git {making} inner; echo 1 > b}}, {{id: b, script: echo}}]"
    project.workflow(f"steps: {steps}", "job.yml")
    project.workflow(USES)
    ran = project.cli("run")
    assert (ran.status, ran.err.count("inner/ is a git repository itself")) == (0, 1)
    assert shop.git("diff", "--name-only", "main", *shop.branches()) == "b"


def test_an_attempt_is_not_hindered_by_a_rebase_that_the_last_one_left(project, shop):
    stop = "test -e ../once || { touch ../once; false; }"
    script = f"echo 1 > b; git add b; git commit -qm b; git rebase -x '{stop}' HEAD~"
    step = {"id": "a", "worktree": "shop", "attempts": 2, "script": script}
    assert project.run(f"steps: [{json.dumps(step)}]").error is None


def test_neither_strict_line_ends_nor_brackets_in_cwd_fail_the_changes(project, shop):
    project.write("shop/[id]/page", "old\n")
    shop.git("add", "--all")
    shop.git("commit", "-m", "Page")
    shop.git("config", "core.autocrlf", "true")
    shop.git("config", "core.safecrlf", "true")
    step = "id: a, worktree: shop, cwd: '[id]', script: echo 1 > b.js, checks: [changes: '*.js']"
    assert project.run(f"steps: [{{{step}}}]").error is None


def test_a_forks_tasks_are_told_of_its_own_branch_and_can_branch_from_it(project, shop):
    project.workflow(
        """
        steps:
          - {id: a, script: echo 1 > b}
          - {id: inner, predecessor: a, worktree: ., script: cat b}
          - {id: told, predecessor: [a, inner], value: "{{ [inner, worktrees.a] }}"}
        """,
        "job.yml",
    )
    project.run(USES)
    fork = project.cli("fork", "last", "--from", "job/inner", "--json").json
    assert fork["output"] == ["1", fork["steps"]["job"]["worktree"]]


def test_votes_may_not_edit(project, shop):
    model = "model: 'command:echo x >> src/a; echo 1', schema: {type: integer}, votes: 3"
    record = project.run(f"steps: [{{id: a, worktree: shop, prompt: Go on, {model}}}]")
    assert ("remove `votes`" in record.error, record.usage["calls"]) == (True, 1)
    project.edit("echo x >> src/a; ", "")
    assert gatepost.resume("last").output == 1


def test_an_answer_is_not_passed_by_edits_that_the_branch_will_not_have(project, shop):
    keys = "model: ['command:echo Done', human], max_retries: 0, checks: [script: test -f b]"
    record = project.run(f"steps: [{{id: a, worktree: shop, prompt: Go on, schema: text, {keys}}}]")
    Path(record.steps["a"]["worktree"]["folder"], "b").touch()
    ran = project.cli("answer", "last", "a", project.write("said", "Mended"))
    assert (ran.status != 0, "kept as the commit" in ran.err) == (True, True)
    assert project.sql("SELECT status FROM tasks WHERE path = 'a'") == [("waiting",)]


def test_edits_made_while_an_approval_waits_go_with_a_warning(project, shop):
    project.workflow(APPROVED, "job.yml")
    project.run(USES)
    [(details,)] = project.sql("SELECT details FROM tasks WHERE path = 'job/edit'")
    Path(json.loads(details)["worktree"]["folder"], "mine").touch()
    assert "was put back" in project.cli("answer", "last", "approve", "--approve").err


def test_rejected_work_that_stays_on_a_shared_branch_is_warned_of(project, shop):
    project.workflow(APPROVED, "part.yml")
    project.workflow("steps: [{id: part, uses: part.yml, on_error: continue}]", "job.yml")
    project.run(USES)
    assert "had committed stays" in project.cli("answer", "last", "approve", "--reject").err


def test_a_run_goes_on_once_it_has_removed_its_repository(project, shop):
    project.run("""
        steps:
          - {id: edit, worktree: shop, script: echo 1 > b}
          - {id: approve, predecessor: edit, human: Well}
          - {id: tidy, predecessor: approve, script: rm -rf shop}
          - {id: report, predecessor: tidy, script: echo}
    """)
    assert project.cli("answer", "last", "approve", "--approve").status == 0


def test_each_item_may_change_its_own_folder(project, shop):
    keys = "for_each: \"['src']\", cwd: '{{ item }}', checks: [changes: a]"
    project.workflow(f"steps: [{{id: a, {keys}, script: echo 1 > a}}]", "job.yml")
    assert project.run(USES).error is None
