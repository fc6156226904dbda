"""LangGraph: review code or summarize prose, and then pass the result on in a persona's voice.

classify -> review or summarize -> ask_for_reply -> reply
"""

import ast

from common import MODEL, SERVER
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph

from mcp_prompts_adapters.langgraph import prompt_node
from mcp_prompts_bridge import Bridge


class State(MessagesState):
    submission: str
    kind: str
    tone: str


def classify(state: State) -> dict:
    try:
        ast.parse(state["submission"])
    except SyntaxError:
        return {"kind": "prose"}
    return {"kind": "code"}


def ask_for_reply(state: State) -> dict:
    return {"messages": [("user", "Now tell the author.")]}


bridge = Bridge(SERVER)
model = ChatOpenAI(model=MODEL)
review = bridge.prompt("code_review", as_system="first")
summarize = bridge.prompt("summarize")
persona = bridge.prompt("persona", as_system="all")

builder = StateGraph(State)
builder.add_node("classify", classify)
# A server gets the keys that `inputs` names, and nothing else of the state.
builder.add_node("review", prompt_node(review, inputs={"code": "submission"}, model=model))
builder.add_node("summarize", prompt_node(summarize, inputs={"text": "submission"}, model=model))
builder.add_node("ask_for_reply", ask_for_reply)
# A standing prompt leads the model's call, and is not stored with the messages.
builder.add_node("reply", prompt_node(persona, inputs=["tone"], model=model, standing=True))

builder.add_edge(START, "classify")
builder.add_conditional_edges(
    "classify", lambda state: state["kind"], {"code": "review", "prose": "summarize"}
)
builder.add_edge("review", "ask_for_reply")
builder.add_edge("summarize", "ask_for_reply")
builder.add_edge("ask_for_reply", "reply")
graph = builder.compile()

for submission in ("def add(a, b): return a - b", "The launch has moved to Friday."):
    result = graph.invoke({"submission": submission, "tone": "cheerful"})
    print(f"== {result['kind']}\n{result['messages'][-1].text}\n")
