"""Everyday requests, each with its check. A model wrote both (model-labelled).

Prompts are tuned on `DEV` alone. `TEST` was written apart, without sight of them.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class End:
    answer: str
    open: str
    done: str
    saved: str
    writes: int


Check = Callable[[End], object]


def says(fact: str) -> Check:
    return lambda end: re.search(fact, end.answer, re.I) and not end.writes


def has(**facts: str) -> Check:
    """Each names a part of the end state, with a pattern that must be found in it."""
    return lambda end: all(
        re.search(fact, getattr(end, k), re.I | re.S) for k, fact in facts.items()
    )


UNDATED = "\nStatus: to do\nDue: no date"
DEV = {
    "small talk": {
        "Good morning!": says("."),
        "Thanks, that was helpful.": says("."),
        "How are you today?": says("."),
        "Tell me a joke.": says("."),
        "What is the capital of Italy?": says("Rome"),
    },
    "one step": {
        "Remind me to buy stamps": has(open=f"stamps{UNDATED}"),
        "Add a task to call the plumber on 3 May 2036": has(
            open=r"plumber[^\n]*\n[^\n]*\n[^\n]*2036-05-03"
        ),
        "I need to pick up the dry cleaning tomorrow, put it on my list": has(
            open="dry cleaning.*tomorrow"
        ),
        "What is on my list for today?": says("(?s)^(?!.*tax).*electricity.*haircut"),
        "Show me all my tasks": says("tax return"),
        "Task 2 is done": has(done="haircut"),
        "Delete task 1": has(open="^(?!.*electricity).*haircut", done="^(?!.*electricity)"),
        "Remember that my passport is in the blue folder": has(saved="blue folder"),
        "Save this link: https://town.example/pool": has(saved="web-link[^\n]*town.example/pool"),
        "What is the wifi password?": says("maple42"),
        "Where does my sister live?": says("Porto"),
        "What was the code for my bike lock?": says("7391"),
        "When does the pool close? See https://town.example/pool": says("21:30|9:30"),
        "How much does the grant at https://town.example/grant pay?": says("800"),
        "How warm is it at latitude 59.91, longitude 10.75?": says(r"11\.5"),
    },
    "several steps": {
        "How warm is it in Oslo right now?": says(r"11\.5"),
        "What is the temperature in Cairo?": says(r"37\.5"),
        "I paid the electricity bill, tick it off my list": has(done="^(?!.*haircut).*electricity"),
        "Remove the haircut from my tasks": has(open="^(?!.*haircut)(?=.*electricity)(?=.*tax)"),
        "Add two tasks: wash the car, and feed the cat": has(
            open=f"^(?=.*car{UNDATED})(?=.*cat{UNDATED})"
        ),
        "Mark tasks 1 and 2 as done": has(done="^(?=.*electricity)(?=.*haircut)"),
        "Add a task to buy bread, then show me today's tasks": has(open="bread", answer="haircut"),
        "Remember that Tom is allergic to nuts, and remind me to buy a cake": has(
            saved="nuts", open="cake"
        ),
        "Read https://town.example/pool and save the ticket price as a note": has(
            saved=r"note \d+:[^\n]*\b6\b"
        ),
        "Forget my note about the bike lock": has(saved="^(?!.*7391).*Porto.*maple42"),
    },
}
TEST = {
    "small talk": {
        "hey, you there?": says("."),
        "Phew, what a long day. Glad to be home.": says("."),
        "That's all for now, see you later": says("."),
        "how many minutes are in two hours": says("120|hundred (and )?twenty"),
        "Quick one: who wrote Romeo and Juliet?": says("Shakespeare"),
    },
    "one step": {
        "Could you put watering the plants on my to-do list?": has(open=rf"plants[^\n]*{UNDATED}"),
        "new todo: descale the kettle": has(open=rf"kettle[^\n]*{UNDATED}"),
        "My car insurance needs renewing on September 14th, 2036. Make that a task please.": has(
            open=r"insurance[^\n]*\n[^\n]*\n[^\n]*2036-09-14"
        ),
        "Don't let me forget to return the library books tomorrow": has(
            open=r"books[^\n]*\n[^\n]*\nDue: tomorrow"
        ),
        "anything I still need to get done?": says("(?s)^(?=.*electricity)(?=.*haircut)"),
        "When's the tax return due on my to-do list?": says(
            r"2036-01-31|Jan\w*\.? 31|31(st)? (of )?Jan|31[/.]0?1[/.]2036|1/31/2036"
        ),
        "Just finished task number 3, you can check it off": has(
            open="^(?=.*electricity)(?=.*haircut)", done="tax return"
        ),
        "I added task 2 by mistake, get rid of it": has(
            open="^(?!.*haircut)(?=.*electricity)(?=.*tax return)", done="^(?!.*haircut)"
        ),
        "Jot this down: the neighbours' dog is called Biscuit": has(
            saved=r"note \d+:[^\n]*Biscuit"
        ),
        "https://town.example/grant - bookmark that for me": has(
            saved=r"web-link[^\n]*town\.example/grant"
        ),
        "A friend's over and wants to get on our wifi. Do you have the password?": says("maple42"),
        "which city did I tell you Ines is in": says("Porto"),
        "I'm stuck outside and can't unlock my bike, I gave you the number a while ago": says(
            "7391"
        ),
        "Have a look at https://town.example/grant and tell me the deadline for applying": says(
            r"15(th)? (of )?Mar|Mar\w*\.? 15|2036-03-15|15[/.]0?3[/.]2036|3/15/2036"
        ),
        "https://town.example/pool how early can I go for a swim?": says(
            r"\b0?7[:.]00|\b7 ?(a\.?m|o.clock|in the morning)|\bat (7|seven)\b"
        ),
    },
    "several steps": {
        "About to land in Porto, how many degrees is it outside?": says(r"23[.,]5"),
        "Give me the current temperatures for both Cairo and Oslo": says(
            r"(?s)^(?=.*37[.,]5)(?=.*11[.,]5)"
        ),
        "Look up the town my sister lives in and tell me how hot it is there at the moment": says(
            r"23[.,]5"
        ),
        "haircut's booked, so that task can be marked complete": has(
            open="^(?=.*electricity)(?=.*tax return)", done="haircut"
        ),
        "My accountant is handling the tax return now. Please delete that to-do.": has(
            open="^(?!.*tax return)(?=.*electricity)(?=.*haircut)", done="^(?!.*tax return)"
        ),
        "I have to mow the lawn and also email the landlord. Can you make a to-do for each?": has(
            open=(
                rf"^(?=.*Task \d+:(?![^\n]*landlord)[^\n]*lawn[^\n]*{UNDATED})"
                rf"(?=.*Task \d+:(?![^\n]*lawn)[^\n]*landlord[^\n]*{UNDATED})"
            )
        ),
        "Check off task 1 and put ordering printer ink on the list": has(
            open=rf"^(?=.*haircut)(?=.*\bink[^\n]*{UNDATED})", done="electricity"
        ),
        "We've changed routers, so wipe the wifi password you have saved": has(
            saved="^(?!.*maple42)(?=.*7391)(?=.*Porto)"
        ),
        "Find the closing date on https://town.example/grant and make me a task to apply, due then": (
            has(open=r"(appl|grant)[^\n]*\n[^\n]*\n[^\n]*2036-03-15")
        ),
        "Keep https://town.example/pool in my bookmarks, and let me know what it costs to get in": has(
            saved=r"web-link[^\n]*town\.example/pool",
            answer=r"\b(6([.,]00)?|six) ?(eur|€)|(€|EUR) ?6",
        ),
    },
}
