"""Installed outside the checkout, from a wheel or from git, the package does its main job."""

import shutil
import subprocess
import sys

import pytest

from tests.support.judge import judge
from tests.support.servers import CASES, ROOT, VENVS, script

UV = VENVS / "uv" / "bin" / "uv"
SHIPPED = ("pyproject.toml", "README.md", "LICENSE", "mcp_prompts_bridge", "adapters")
FRAMEWORKS = ("langchain", "langgraph", "openai", "autogen", "semantic", "crewai", "pydantic-ai")
CASE = next(case for case in CASES if case["name"] == "image_few_shot")
MAIN_JOB = """
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from mcp_prompts_adapters.langgraph import prompt_node
from mcp_prompts_bridge import Bridge

model = ChatOpenAI(model="gpt-4o", base_url={url!r}, api_key="none")
graph = StateGraph(MessagesState)
graph.add_node("ask", prompt_node(Bridge({entry!r}).prompt({name!r}), model=model))
graph.add_edge(START, "ask").compile().invoke({{"messages": []}})
"""


def run(*command, cwd):
    ran = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def from_wheel(project):
    run(UV, "build", "-q", "--python", sys.executable, cwd=project)  # By way of the sdist.
    return next((project / "dist").glob("*.whl")).as_uri()


def from_git(project):
    run("git", "init", "-q", cwd=project)
    run("git", "add", ".", cwd=project)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    run("git", *author, "-c", "commit.gpgsign=false", "commit", "-qm", "Snapshot", cwd=project)
    return f"git+{project.as_uri()}"


@pytest.mark.timeout(600)
@pytest.mark.parametrize("origin", [from_wheel, from_git])
def test_an_installed_copy_does_the_main_job(origin, model, tmp_path):
    project, venv = tmp_path / "project", tmp_path / "venv"
    project.mkdir()
    for name in SHIPPED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, project / name)
    (project / ".gitignore").write_text("__pycache__/\n")
    url, python = origin(project), venv / "bin" / "python"
    run(UV, "venv", "-q", "--python", sys.executable, venv, cwd=tmp_path)
    install = (UV, "pip", "install", "-q", "-p", python, "-c", ROOT / "requirements" / "mcp2.txt")

    run(*install, f"mcp-prompts-bridge @ {url}", cwd=tmp_path)

    installed = run(UV, "pip", "freeze", "-p", python, cwd=tmp_path).splitlines()
    assert installed
    assert not [line for line in installed if line.startswith(FRAMEWORKS)]
    assert len(list(venv.glob("lib/*/site-packages/mcp_prompts_*/py.typed"))) == 2
    (tmp_path / "hello.md").write_text("Hello {{ who }}")
    cli = venv / "bin" / "mcp-prompts"
    run(cli, "add", "hello.md", "--store", "prompts.db", cwd=tmp_path)
    assert "Hello Ada" in run(cli, "get", "hello", "who=Ada", "--store", "prompts.db", cwd=tmp_path)

    run(*install, f"mcp-prompts-bridge[langgraph] @ {url}", "langchain-openai", cwd=tmp_path)
    program = MAIN_JOB.format(url=model.url, entry=script("replay_server.py"), name=CASE["name"])
    run(python, "-c", program, cwd=tmp_path)

    assert judge(CASE, model.requests[0]) is None
