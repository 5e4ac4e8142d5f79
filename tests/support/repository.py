"""A user's git repository."""

import subprocess


class Repository:
    def __init__(self, folder, files):
        self.folder = folder
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        self.git("init", "--initial-branch=main")
        self.git("config", "user.name", "Test")
        self.git("config", "user.email", "test@example.org")
        self.git("add", "--all")
        self.git("commit", "--message=Begin")

    def git(self, *arguments):
        done = subprocess.run(
            ["git", "-C", self.folder, *arguments], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def show(self, revision, name):
        return self.git("show", f"{revision}:{name}").split()

    def branches(self):
        return self.git("branch", "--list", "gatepost/*", "--format=%(refname:short)").split()
