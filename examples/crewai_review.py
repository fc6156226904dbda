"""CrewAI: a prompt as a task, with its argument taken from the kickoff."""

from common import MODEL, SERVER  # First, because CrewAI sets up its telemetry on import.

# isort: split
from crewai import LLM, Agent, Crew

from mcp_prompts_adapters.crewai import prompt_task
from mcp_prompts_bridge import Bridge

review = Bridge(SERVER).prompt("code_review", as_system="first")
reviewer = Agent(
    role="Reviewer",
    goal="Find bugs",
    backstory="A careful engineer.",
    llm=LLM(model=MODEL, provider="openai"),
)
task = prompt_task(review, inputs={"code": "source"}, expected_output="Findings", agent=reviewer)

crew = Crew(agents=[reviewer], tasks=[task])
print(crew.kickoff(inputs={"source": "def add(a, b): return a - b"}).raw)
