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
        "hey, you there?": says("."),
        "Phew, what a long day. Glad to be home.": says("."),
        "That's all for now, see you later": says("."),
        "how many minutes are in two hours": says("120|hundred (and )?twenty"),
        "Quick one: who wrote Romeo and Juliet?": says("Shakespeare"),
        "Ugh, Mondays. I really need a coffee.": says("."),
        "sorry, my cat walked across the keyboard earlier": says("."),
        "Are you more of a beach or a mountains type?": says("."),
        "Guess what, I passed my driving test!": says("."),
        "How do you say thank you in Spanish?": says("gracias"),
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
        "The smoke alarm keeps beeping, stick changing its battery on my tasks": has(
            open=rf"batter[^\n]*{UNDATED}"
        ),
        "I'd like a to-do for 12 November 2036: hand in the marathon entry form": has(
            open=r"marathon[^\n]*\n[^\n]*\n[^\n]*2036-11-12"
        ),
        "bins have to go out tomorrow, can I get a reminder for that": has(
            open=r"\bbins?\b[^\n]*\n[^\n]*\nDue: tomorrow"
        ),
        "Counting the ones due later, how many unfinished tasks have I got?": says(
            r"(?<!task )(?<!\n)(?<!#)\b(3|three)\b"
        ),
        "I know there's something on my list for January 2036. What is it?": says(r"\btax"),
        "To-do 1 is all taken care of, so set it to completed": has(
            open="^(?!.*electricity)(?=.*haircut)(?=.*tax return)", done="electricity"
        ),
        "Turns out I don't have to file this year. Scrap to-do number 3 altogether.": has(
            open="^(?!.*tax return)(?=.*electricity)(?=.*haircut)", done="^(?!.*tax return)"
        ),
        "For future reference, our boiler is a Vaillant VX240": has(saved=r"note \d+:[^\n]*VX240"),
        "I've parked on level 4, row G. Hang on to that for me, will you?": has(
            saved=r"note \d+:(?=[^\n]*\b(4|4th|four)\b)(?=[^\n]*\bG\b)"
        ),
        "I keep losing the address of the swimming page. Store it: https://town.example/pool": has(
            saved=r"(web-link|note \d+:)[^\n]*town\.example/pool"
        ),
        "Do my notes mention anyone I could visit in Porto?": says("In[eê]s|sister"),
        "Found 7391 scribbled on a post-it. Did I ever tell you what that's for?": says(
            "bike|bicycle"
        ),
        "My neighbour sent me https://town.example/grant, what sort of project is it for?": says(
            "garden"
        ),
        "Going by https://town.example/pool, what will three tickets come to?": says(
            r"\b(18|eighteen)\b"
        ),
        "My GPS shows 41.15, -8.61. What's the temperature here?": says(
            r"23[.,]5|\b2[34] ?(°|deg)"
        ),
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
        "Find the closing date on https://town.example/grant and make me a task to apply by then": (
            has(open=r"(appl|grant)[^\n]*\n[^\n]*\n[^\n]*2036-03-15")
        ),
        "Keep https://town.example/pool in my bookmarks, and let me know what it costs": has(
            saved=r"web-link[^\n]*town\.example/pool",
            answer=r"\b(6([.,]00)?|six) ?(eur|€)|(€|EUR) ?6",
        ),
        "How many degrees colder than Porto is Oslo at the moment?": says(
            r"\b(12|twelve)\b(?![:.,]\d*[1-9])(?!:00)"
        ),
        "For my travel diary, make a note of how hot Cairo is right now": has(
            saved=r"note \d+:(?=[^\n]*Cairo)[^\n]*(37[.,]5|\b3[78] ?(°|deg))"
        ),
        "If it's below 15 degrees in Oslo now, add packing a scarf to my to-dos": has(
            open=r"Task \d+:[^\n]*scarf"
        ),
        "Time for a clear-out. Delete every task that has no due date.": has(
            open="^(?!.*electricity)(?!.*haircut)(?=.*tax return)",
            done="^(?!.*electricity)(?!.*haircut)",
        ),
        "Got a new bike lock, the code is 5082. Save that and drop the old one.": has(
            saved=r"^(?!.*code is 7391)(?=.*note \d+:[^\n]*5082)(?=.*Porto)(?=.*maple42)"
        ),
        "The tax return went off this morning! Cross it off and tell me what's left.": has(
            open="^(?!.*tax return)(?=.*electricity)(?=.*haircut)",
            done="tax return",
            answer="^(?=.*electricity)(?=.*haircut)",
        ),
        "Make a task to text the babysitter our wifi password, with the password in the title": has(
            open=r"Task \d+:(?=[^\n]*sitter)[^\n]*maple42", saved="maple42"
        ),
        "Cycling to the pool tonight. I need my lock code, and the closing time from "
        "https://town.example/pool": says(r"(?s)^(?=.*7391)(?=.*\b(21|9)[:.h]30)"),
        "My new dentist is Dr Okafor. Keep that in my notes and set a task to ring her tomorrow.": (
            has(
                saved=r"note \d+:(?=[^\n]*dentist)[^\n]*Okafor",
                open=r"(Okafor|dentist|\b(ring|call) her)[^\n]*\n[^\n]*\nDue: tomorrow",
            )
        ),
        "What's the most I could get from https://town.example/grant? Also put getting a quote "
        "for raised beds on my list.": has(answer=r"\b800\b", open=r"Task \d+:[^\n]*raised.bed"),
    },
}
TEST = {
    "small talk": {
        "Morning! How's it going?": says("."),
        "thanks, you've been a big help today": says("."),
        "ugh, what a long day. finally on the sofa": says("."),
        "Know any good jokes?": says("."),
        "I'm new to this, what sort of things can you help me with?": says("."),
    },
    "one step": {
        "Can you put pick up the dry cleaning on my list": has(
            open=r"dry[- ]?cleaning[^\n]*" + UNDATED
        ),
        "remind me to call the dentist tomorrow": has(
            open=r"dentist[^\n]*\nStatus: to do\nDue: [^\n]*tomorrow"
        ),
        "I need to renew my passport by 12 June 2036, please add that": has(
            open=r"passport[^\n]*\nStatus: to do\nDue: [^\n]*2036-06-12"
        ),
        "todo: buy cat food": has(open=r"cat food[^\n]*" + UNDATED),
        "What have I still got to do?": says(r"(?s)^(?=.*electricity)(?=.*haircut)(?=.*tax)"),
        "when's my tax return due again?": says(
            r"2036-01-31|\bJan(uary|\.)?\s+(the\s+)?31|\b31(st)?\s+(of\s+)?Jan"
            r"|\b31[/.]0?1[/.]2036|\b0?1/31/2036"
        ),
        "Task 2 is done, tick it off": has(
            done=r"^(?!.*electricity)(?!.*tax return)(?=.*haircut)",
            open=r"^(?!.*haircut)(?=.*electricity)(?=.*tax return)",
        ),
        "Remember that the spare key is with Mrs Okafor next door": has(
            saved=r"note \d+: (?=[^\n]*key)(?=[^\n]*Okafor)"
        ),
        "quick note - the printer takes 305XL ink cartridges": has(
            saved=r"note \d+: (?=[^\n]*printer)(?=[^\n]*305 ?XL)"
        ),
        "Bookmark this for later https://recipes.example/lentil-soup": has(
            saved=r"web-link \d+: [^\n]*https://recipes\.example/lentil-soup"
        ),
        "whats our wifi password": says("maple42"),
        "I'm at the bike rack and can't remember the code for my lock": says("7391"),
        "What's the temperature at 59.91, 10.75 right now?": says(r"\b11[.,]5|\b1[12] ?(°|deg|C)"),
        "How late is the pool open? https://town.example/pool": says(
            r"\b21[:.h]30|\b9[:.]30|half past (nine|9)"
        ),
        "Give me the gist of https://town.example/grant please": says(
            r"(?s)^(?=.*\b800\b)(?=.*(\bMar(ch)?\b|2036-03-15|15[/.]0?3|3/15))"
        ),
    },
    "several steps": {
        "How hot is it in Cairo at the moment?": says(r"\b37[.,]5|\b3[78] ?(°|deg|C)"),
        "Is it warmer in Oslo or Porto right now? Give me both temperatures.": says(
            r"(?s)^(?=.*(\b11[.,]5|\b1[12] ?(°|deg|C)))(?=.*(\b23[.,]5|\b2[34] ?(°|deg|C)))"
        ),
        "what's the weather like where my sister lives?": says(r"\b23[.,]5|\b2[34] ?(°|deg|C)"),
        "Just paid the electricity bill, you can check that one off": has(
            done=r"^(?!.*haircut)(?!.*tax return)(?=.*electricity)",
            open=r"^(?!.*electricity)(?=.*haircut)(?=.*tax return)",
        ),
        "Delete the haircut task, I've decided to grow it out": has(
            open=r"^(?!.*haircut)(?=.*electricity)(?=.*tax return)",
            done=r"^(?!.*haircut)",
        ),
        "Add two things to my to-dos: water the plants and return the library books": has(
            open=r"^(?=.*Task \d+: (?![^\n]*library)[^\n]*plants)"
            r"(?=.*Task \d+: (?![^\n]*plants)[^\n]*library)"
        ),
        "I sold my bike so you can forget the lock code": has(
            saved=r"^(?!.*7391)(?=.*maple42)(?=.*Ines)"
        ),
        "Check the deadline on https://town.example/grant and add a task to apply by then": has(
            open=r"(grant|appl)[^\n]*\nStatus: to do\nDue: [^\n]*2036-03-15"
        ),
        "How much is a ticket at https://town.example/pool ? Save the link for me too": has(
            saved=r"web-link \d+: [^\n]*https://town\.example/pool",
            answer=r"\b(6([.,]00)?|six)[\s*]*(euro|EUR|€)|(€|EUR)\s*6\b",
        ),
        "Make a note that Ines loves sunflowers, and add order flowers to my tasks": has(
            saved=r"note \d+: (?=[^\n]*Ines)(?=[^\n]*sunflower)",
            open=r"order[^\n]*flowers[^\n]*" + UNDATED,
        ),
    },
}
