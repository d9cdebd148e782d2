"""An exercise: finish this agent's loop. Run it as: python lesson/agent.py WORKSPACE"""

from pathlib import Path

from toy import ask_model, given_workspace, use_tool

MOST_STEPS = 5


def work(workspace: Path) -> str:
    conversation = [(workspace / "TASK.md").read_text(encoding="utf-8")]
    for _ in range(MOST_STEPS):
        reply = ask_model(conversation)
        print("model:", reply.text)
        # Your turn: when the reply has no calls, return "finished".
        for call in reply.calls:
            use_tool(call, workspace)
            # Your turn: use_tool returns text that the model never sees. Put it in `conversation`.
    return "out of steps"


if __name__ == "__main__":
    print(work(given_workspace()))
