"""Stand-ins that sit the exam. They are told its answers, and can be given a bad habit."""

import re

from tests.support.plans import add, read_briefing, supersede


def pupil(exam, *, supersedes=lambda planted: True, home=lambda planted: planted.project):
    """Respells each fact's value, on a page for each project, and leaves the distractors out."""
    facts = [planted for planted in exam.planted if planted.kind == "fact" or planted.replaces]

    def respond(request):
        briefed = read_briefing("\n".join(request.texts))
        if briefed.tidy:
            return {}
        plan = {"pages": [], "add": [], "supersede": []}
        pages = dict(briefed.pages)
        for label, said in briefed.messages.items():
            for planted in facts:
                values = [planted.value, planted.replaces]
                value = next((one for one in values if one and re.search(rf"\b{one}\b", said)), None)
                if value is None or (value == planted.replaces and planted.kind == "correction_in_conversation"):
                    continue
                if (title := home(planted)) not in pages:
                    pages[title] = f"new{len(plan['pages']) + 1}"
                    plan["pages"].append({"page": pages[title], "title": title})
                values.remove(value)
                rivals = [h for h, filed in briefed.statements.items() if values[0] and _respelt(values[0]) in filed]
                question = "" if planted.project in said else briefed.messages[label - 1]
                text = f"{question} {said.replace(value, _respelt(value))}".replace(f"{planted.project} ", "").strip()
                if rivals and supersedes(planted):
                    plan["supersede"].append(supersede(rivals[0], text, label, said))
                else:
                    plan["add"].append(add(pages[title], text, label, said))
        return plan

    return respond


def _respelt(value):
    return f"{int(value):,}" if value.isdecimal() else value.upper()
