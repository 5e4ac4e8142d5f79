"""`gatepost init --skill`. The skill's own examples run with those of the docs."""

from gatepost.data.yaml import read_yaml

CLAUDE, CODEX = (f"{agent}/skills/gatepost/SKILL.md" for agent in (".claude", ".agents"))


def test_the_skill_is_added_to_a_project_where_both_agents_look(project):
    project.write("app/workflow.yml", "mine")
    for _ in range(2):
        assert project.cli("init", "app", "--skill").status == 0
    files = {path for path in project.folder.rglob("*") if path.is_file()}
    assert files == {project.folder / "app" / name for name in (CLAUDE, CODEX, "workflow.yml")}
    assert project.read(f"app/{CLAUDE}") == project.read(f"app/{CODEX}")
    before, front, _ = project.read(f"app/{CLAUDE}").split("---\n", 2)
    facts = read_yaml(project.write("front.yml", front)).data
    assert (before, facts["name"]) == ("", "gatepost")
    assert 0 < len(facts["description"]) <= 1024


def test_an_edited_skill_is_not_overwritten(project):
    project.write(CODEX, "mine")
    ran = project.cli("init", "--skill")
    assert ran.status == 2
    assert f"{CODEX} would be overwritten" in ran.err
    assert project.read(CODEX) == "mine"
    assert not (project.folder / CLAUDE).exists()


def test_a_file_in_place_of_a_folder_is_named(project):
    project.write(".claude", "")
    ran = project.cli("init", "--skill")
    assert ran.status == 2
    assert ".claude" in ran.err
