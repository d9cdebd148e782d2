"""The answer to the exercise in agent.py. Run it as: python lesson/agent_solved.py WORKSPACE"""

from pathlib import Path

from toy import ask_model, given_workspace, use_tool

MOST_STEPS = 5


def work(workspace: Path) -> str:
    conversation = [(workspace / "TASK.md").read_text(encoding="utf-8")]
    for _ in range(MOST_STEPS):
        reply = ask_model(conversation)
        print("model:", reply.text)
        if not reply.calls:
            return "finished"
        for call in reply.calls:
            answer = use_tool(call, workspace)
            conversation.append(answer)
    return "out of steps"


if __name__ == "__main__":
    print(work(given_workspace()))
