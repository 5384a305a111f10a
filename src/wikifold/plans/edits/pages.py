"""Edits to whole pages, and to the names of pages and entities."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from wikifold.base.text import SafeText, name_key
from wikifold.base.vocabulary import PEOPLE_AND_ORGANISATIONS, PageType
from wikifold.plans.briefing import OpenPage
from wikifold.plans.edits.base import Edit
from wikifold.plans.wording import InvalidEditError, explain, label
from wikifold.store.tables import Entity
from wikifold.wiki.change_set import timeline_text
from wikifold.wiki.entities import registry
from wikifold.wiki.entities.registry import numbers_in
from wikifold.wiki.grounds import drawn_on, introduces, without_pointers
from wikifold.wiki.pages.editor import PageEditor, is_by_hand
from wikifold.wiki.pages.lookup import pages_by_title
from wikifold.wiki.verification import with_letters_joined

if TYPE_CHECKING:
    from wikifold.plans.applier import PlanApplier
    from wikifold.plans.checker import PlanChecker

_NEW_PAGE = re.compile(r"new\d+")
_MAX_TAGS_PER_EDIT = 8
_MAX_TAGS_PER_PAGE = 12
_SUMMARY_PARAGRAPHS = 3


class PageEdit(Edit):
    """Create a page, or change one. Empty values leave a page as it is."""

    page: SafeText = Field(description="An existing page's id, or new1, new2… to create one.")
    title: SafeText = ""
    type: Literal[PageType, ""] = ""
    shelf: SafeText = ""
    tags: list[SafeText] = []
    summary: SafeText = Field(default="", description="The whole new Executive Summary.")
    rests_on: list[SafeText] = Field(default=[], description="Handles of the statements that the summary sums up.")

    def check(self, checker: "PlanChecker") -> "PageEdit":
        title, shelf, titles = label(self.title, "title"), label(self.shelf, "shelf"), checker.titles
        tags = [label(tag.lstrip("# "), "tag").lower() for tag in self.tags[:_MAX_TAGS_PER_EDIT]]
        namesake = next((page_id for page_id, other in titles.items() if name_key(other) == name_key(title)), None)
        if _NEW_PAGE.fullmatch(self.page) and self.page not in checker.new_page_ids:
            if not title:
                raise InvalidEditError("a new page needs a title")
            checker.new_page(self.page, namesake)
        page_id = checker.page_id(self.page)
        if namesake and titles.get(page_id, title) != titles[namesake] and namesake != page_id:
            raise InvalidEditError(f"Page:{namesake} already has that title; file there, or merge the two")
        titles[page_id] = title or titles[page_id]
        if self.type == "person":
            checker.people.setdefault(page_id, titles[page_id])
        if page := checker.open_pages.get(self.page):
            is_handwritten = all(statement.by_hand for statement in page.statements)
            checker.needs_consent |= bool(self.title) and page.title_by_hand
            checker.needs_consent |= bool(self.summary) and (page.summary_by_hand or is_handwritten)
        return PageEdit(page=page_id, title=title, type=self.type, shelf=shelf, tags=list(filter(None, tags)))

    def check_last(self, checker: "PlanChecker") -> None:
        """Check the summary, which may rest on what the other edits made."""
        page_id = checker.new_page_ids.get(self.page, self.page.removeprefix("Page:"))
        checked = next((edit for edit in checker.checked.pages if edit.page == page_id), None)
        if checked is None:
            return
        on_page = {handle: other for handle, other in checker.statements.items() if other.page_id == page_id}
        if page_id in checker.checked.new_pages and not on_page:
            checker.abandon_page(page_id)
            raise InvalidEditError("the new page has no statement that passed")
        if not self.summary.strip():
            return
        handles = [checker.latest_handle(handle) for handle in self.rests_on]
        if missing := [handle for handle in handles if handle not in on_page]:
            raise InvalidEditError(f"the summary rests on {missing}, which did not pass or are not on that page")
        old_summary = [checker.open_pages[page_id].summary] if page_id in checker.open_pages else []
        evidence = "\n\n".join([*old_summary, *(statement.text for statement in on_page.values())])
        summary = checker.wording.prose(self.summary, evidence, paragraphs=_SUMMARY_PARAGRAPHS)
        checked.rests_on = _verify_summary(checker, page_id, summary, handles) if checker.verifies else handles
        checked.summary = summary
        for handle in checked.rests_on:
            checker.statement(handle)

    def without_page(self, page_id: str, title: str) -> Self:
        return self.model_copy(update={"summary": self.summary.replace(f"Page:{page_id}", title)})

    @property
    def page_ids(self) -> list[str]:
        return [self.page]

    @property
    def handles(self) -> list[str]:
        return self.rests_on

    def describe(self, applier: "PlanApplier") -> None:
        if (editor := applier.surviving_editor(self.page)) is None:
            return
        page, session = editor.page, editor.session
        # A former title stays as an alias, so a person's page is never broadened to another subject.
        keeps_subject = page.type != "person" or registry.is_page_of(
            [page.title], self.title or page.title, self.type or page.type
        )
        if (
            editor.is_new
            or applier.has_consent
            or (keeps_subject and not is_by_hand(session, page.id, "title", page.title))
        ):
            editor.update(type=self.type or page.type)
            if editor.is_new or (self.title not in ("", page.title) and _is_title_free(editor, self.title)):
                applier.derive(editor, "title", self.title or page.title, "" if editor.is_new else page.title)
                editor.rename(self.title or page.title)
        if self.shelf not in ("", page.shelf) and not is_by_hand(session, page.id, "shelf", page.shelf):
            applier.derive(editor, "shelf", self.shelf, page.shelf)
            editor.update(shelf=self.shelf)
        for tag in self.tags:
            if tag not in page.tags and len(page.tags) < _MAX_TAGS_PER_PAGE:
                applier.derive(editor, "tag", tag)
                editor.update(tags=[*page.tags, tag])
        if not self.summary:
            return
        if editor.summary_is_by_hand():
            if not applier.has_consent:
                return
            editor.note(f"Former summary: {timeline_text(editor.document.summary())}", editor.change.at)
        self._summarise(applier, editor)

    def _summarise(self, applier: "PlanApplier", editor: PageEditor) -> None:
        # With none named, it may have drawn on anything that the plan wrote there.
        written = [write.handle for write in applier.plan.writes if write.text and write.page_id == self.page]
        handles, known = self.rests_on or written, applier.statements
        basis = applier.current_statements(handles)
        if len(basis) < len({known[handle].id if handle in known else handle for handle in handles}):
            return  # it tells of something that turned out to be outdated, or deleted
        rests_on = {statement.text_hash for statement in basis} if self.rests_on else editor.wordings()
        if self.summary != editor.document.summary() or self.rests_on:
            editor.document.set_summary(self.summary)
            applier.derive(editor, "summary", editor.document.summary(), rests_on=sorted(rests_on))


class Merge(Edit):
    """Move everything on a page to another, and redirect it there."""

    page: SafeText
    into: SafeText

    def check(self, checker: "PlanChecker") -> "Merge":
        page_id, into = checker.page_id(self.page), checker.page_id(self.into)
        if page_id == into or page_id in checker.checked.new_pages:
            raise InvalidEditError("only an existing page can be merged, and only into another")
        if page_id in checker.people and into not in checker.people:
            raise InvalidEditError("a person's page can be merged only into a person's; move its statements instead")
        if {page_id, into} & {earlier.page for earlier in checker.checked.edits_of(Merge)}:
            raise InvalidEditError("this plan has already merged one of these pages away")
        for statement in checker.statements.values():
            statement.page_id = into if statement.page_id == page_id else statement.page_id
        source, target = checker.open_pages.get(page_id), checker.open_pages.get(into)
        checker.needs_consent |= not (source and target and _is_plain_merge(source, target))
        return Merge(page=page_id, into=into)

    def without_page(self, page_id: str, title: str) -> Self | None:
        return None if self.into == page_id else self

    @property
    def page_ids(self) -> list[str]:
        return [self.page, self.into]

    def apply(self, applier: "PlanApplier") -> None:
        source, target = applier.editor(self.page), applier.editor(self.into)
        if not target.is_new or target.statements or source.document.facts():
            applier.change_set.merge(source, target)


class Name(Edit):
    """Register a person or thing, with its own page or else one that speaks of it."""

    name: SafeText
    aliases: list[SafeText] = []
    type: PageType = "entity"
    page: SafeText
    spoke_as: SkipJsonSchema[SafeText] = ""  # set by the check: the alias under which they introduced themselves

    def names_to_trust(self, checker: "PlanChecker", pages: list[PageEdit]) -> list[str]:
        """Its names, if the plan's statements may use them. Making two speakers one would excuse any misattribution."""
        has_page = self.page.removeprefix("Page:") in {*checker.titles, *(edit.page for edit in pages)}
        with suppress(InvalidEditError):
            names = self._used_names(checker)
            if has_page and len(_speakers_among(names, checker)) < 2:
                return names
        return []

    def check(self, checker: "PlanChecker") -> "Name":
        page_id, (name, *aliases) = checker.page_id(self.page), self._used_names(checker)
        speakers = _speakers_among([name, *aliases], checker)
        messages = [message for message in checker.messages.values() if name_key(message.speaker) in speakers]
        is_introduced = self.type == "person" and len(speakers) == 1
        spoke_as = next((said.speaker for said in messages if is_introduced and introduces(said.content, name)), "")
        return Name(name=name, aliases=aliases, type=self.type, page=page_id, spoke_as=spoke_as)

    def _used_names(self, checker: "PlanChecker") -> list[str]:
        messages = checker.messages.values()
        texts = [text for message in messages for text in {message.content, with_letters_joined(message.content)}]
        texts += [statement.text for statement in checker.statements.values()]
        texts += [message.speaker for message in messages] + [entity.name for entity in checker.briefing.entities]
        known_text = name_key(" ".join(texts))
        name, *aliases = [label(text, "name") for text in (self.name, *filter(str.strip, self.aliases))]
        if unused := [text for text in (name, *aliases) if not text or name_key(text) not in known_text]:
            raise InvalidEditError(f"nobody used the name {unused[0]!r}")
        return [name, *aliases]

    @property
    def page_ids(self) -> list[str]:
        return [self.page]

    def describe(self, applier: "PlanApplier") -> None:
        if (editor := applier.surviving_editor(self.page, follow_merge=True)) is None:
            return
        # Only its own name identifies an entity: two people may well share a nickname.
        entities = registry.entities_named(editor.session, editor.page.wiki_id, self.name)
        entity_page_id = entities[0].page_id if len(entities) == 1 else None
        home = (applier.surviving_editor(entity_page_id, follow_merge=True) if entity_page_id else None) or editor
        if home.page.status == "deleted":
            home = editor
        entity = entities[0] if len(entities) == 1 else None
        page = home if self._may_name(home, entity) else editor if self._may_name(editor, entity) else None
        if entity and page and page is not home:
            registry.move_names(applier.change_set, entity, page)
        kind = None if entity else self.type
        new_names = [] if entities else self._take_over_speaker(editor, page)
        new_names += registry.register(editor.session, editor.change, self.name, kind, self.aliases, page)[1]
        # Names without a page are recorded on the one that spoke of them, where forgetting will look.
        for name in new_names:
            applier.derive(page or editor, "alias", name)
            (page or editor).touch()

    def _take_over_speaker(self, editor: PageEditor, page: PageEditor | None) -> list[str]:
        """Register a new name, and give it those of the entity that was known only by its speaker's label.

        One with a page of its own stays, since merging pages is for a person to agree to. Returns the new names.
        """
        session = editor.session
        known = registry.entities_named(session, editor.page.wiki_id, self.spoke_as) if self.spoke_as else []
        if len(known) != 1 or name_key(known[0].name) != name_key(self.spoke_as):
            return []
        if known[0].type != "person" or known[0].page_id not in (None, page and page.page.id):
            return []
        entity, new_names = registry.register(session, editor.change, self.name, self.type, page=page)
        registry.merge(session, known[0], entity)
        return new_names

    def _may_name(self, editor: PageEditor, entity: Entity | None) -> bool:
        """Whether the page may answer to these names. A person's or an organisation's go only to their own page."""
        page = editor.page
        if self.type != "person" and (entity.type if entity else self.type) not in PEOPLE_AND_ORGANISATIONS:
            return True
        if entity and entity.page_id == page.id and entity.type == page.type:
            return True
        return registry.is_page_of(
            [self.name, *self.aliases, *([entity.name] if entity else [])], page.title, page.type
        )


class SetStatus(Edit):
    page: str
    status: Literal["active", "archived"]

    def check(self, checker: "PlanChecker") -> Self:
        page = checker.open_pages[checker.page_id(self.page)]
        checker.needs_consent |= self.status == "archived" and (page.title_by_hand or page.summary_by_hand)
        return self

    def apply(self, applier: "PlanApplier") -> None:
        applier.change_set.editor(self.page).update(status=self.status)


class AddAlias(Edit):
    """A page answers to another name, so that a link by that name arrives."""

    page: str
    name: str

    def check(self, checker: "PlanChecker") -> Self:
        checker.page_id(self.page)
        checker.needs_consent = True
        return self

    def apply(self, applier: "PlanApplier") -> None:
        applier.change_set.editor(self.page).add_alias(self.name)


class JoinEntities(Edit):
    entity: str
    into: str

    def check(self, checker: "PlanChecker") -> Self:
        checker.needs_consent = True
        return self

    def apply(self, applier: "PlanApplier") -> None:
        session = applier.change_set.session
        registry.merge(session, session.get_one(Entity, self.entity), session.get_one(Entity, self.into))


def _speakers_among(names: list[str], checker: "PlanChecker") -> set[str]:
    return {name_key(message.speaker) for message in checker.messages.values()} & set(map(name_key, names))


def _verify_summary(checker: "PlanChecker", page_id: str, summary: str, named: list[str]) -> list[str]:
    """Hold a summary to its page's statements. Returns the handles of all that it draws on, named or not."""
    current = {
        handle: statement
        for handle, statement in checker.statements.items()
        if statement.page_id == page_id and not statement.replaced_by
    }
    claims = without_pointers(summary)
    if named and not checker.faults_in_retelling(claims, (current[handle] for handle in named)):
        return named
    # The former summary stands in for the statements that the planner was not shown.
    page = checker.open_pages.get(page_id)
    unseen = page.summary if page and page.hidden else ""
    if faults := checker.faults_in_retelling(claims, current.values(), unseen):
        raise InvalidEditError("the summary says more than the page's statements do", explain(faults))
    if unseen and not named:
        return []  # it may draw on any of them
    texts = {handle: statement.text for handle, statement in current.items()}
    return [*named, *drawn_on(claims, texts, given=[texts[handle] for handle in named])]


def is_exact_copy(page: OpenPage, other: OpenPage) -> bool:
    """Whether two pages match word for word, titles included, so that merging them loses nothing."""

    def contents(opened: OpenPage) -> object:
        head = name_key(opened.page.title), opened.page.shelf, opened.page.type, opened.summary
        return head, [(statement.heading, statement.block_hash) for statement in opened.statements]

    return contents(page) == contents(other)


def _is_plain_merge(source: OpenPage, target: OpenPage) -> bool:
    """Whether a merge overrules nobody. "Gate 14" and "Gate 15" are two things, however alike their pages."""
    if numbers_in(source.page.title) != numbers_in(target.page.title):
        return False
    by_hand = [source.title_by_hand, source.summary_by_hand, *(statement.by_hand for statement in source.statements)]
    return not any(by_hand) or is_exact_copy(source, target)


def _is_title_free(editor: PageEditor, title: str) -> bool:
    holder = pages_by_title(editor.session, editor.page.wiki_id, [name_key(title)]).get(name_key(title))
    return holder is None or holder.id == editor.page.id
