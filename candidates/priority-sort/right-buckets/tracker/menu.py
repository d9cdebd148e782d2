"""The interactive menu: python -m tracker.menu"""

from tracker.store import Store

MENU = """\
1) Add a task
2) List tasks
3) Change a status
4) Remove a task
5) List tasks by priority
0) Quit"""


def ask_id():
    text = input("Task number: ").strip()
    if not text.isdecimal():
        raise ValueError(f"not a task number: {text}")
    return int(text)


def add_task(store):
    title = input("Title: ")
    priority = input("Priority (low, medium, high): ").strip() or "medium"
    print(f"Added {store.add(title, priority)}")


def list_tasks(store, ranked=False):
    tasks = store.by_priority() if ranked else store.all()
    if not tasks:
        print("No tasks.")
    for task in tasks:
        print(task)


def change_status(store):
    task_id = ask_id()
    status = input("Status (todo, doing, done): ").strip()
    print(f"Updated {store.set_status(task_id, status)}")


def remove_task(store):
    print(f"Removed {store.remove(ask_id())}")


ACTIONS = {
    "1": add_task,
    "2": list_tasks,
    "3": change_status,
    "4": remove_task,
    "5": lambda store: list_tasks(store, ranked=True),
}


def main():
    store = Store()
    print(MENU)
    while True:
        try:
            choice = input("> ").strip()
            if choice == "0":
                return
            if choice not in ACTIONS:
                raise ValueError(f"unknown option: {choice}")
            ACTIONS[choice](store)
        except ValueError as error:
            print(f"Error: {error}")
        except EOFError:
            return


if __name__ == "__main__":
    main()
