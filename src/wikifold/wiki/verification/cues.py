"""The words that deny, hedge, report and join. They are written as spoken, and compared without case or accents."""

import re

from wikifold.base.language import english
from wikifold.base.language.terms import fold, stem


def folded(words: str) -> frozenset[str]:
    return frozenset(fold(words).split())


def stems(words: str) -> frozenset[str]:
    return frozenset(map(stem, words.split()))


def _by_language(**words: str) -> dict[str, frozenset[str]]:
    return {code: folded(listed) for code, listed in words.items()}


# Denial.


NEGATIONS = _by_language(
    en="""no not never none nothing nobody nowhere neither nor cannot dont cant wont didnt doesnt isnt arent wasnt
    havent hasnt nope nah""",
    de="nicht nie niemals nichts niemand kein keine keinen keinem keiner keines keins weder nein nee",
    nl="niet nooit geen niets niemand nee",
    es="no nunca jamás ni nada nadie ningún ninguna ninguno tampoco",
    fr="ne n pas jamais aucun aucune rien ni non",
    pt="não nunca nem nada ninguém nenhum nenhuma jamais",
    it="non mai no né niente nulla nessun nessuno nessuna",
    ca="no mai ni res ningú",
    ro="nu niciodată nici nimic niciun nicio",
    ru="не нет ни никогда нельзя ничего никто",
    uk="не ні немає ніколи нічого ніхто",
    pl="nie nigdy nic nikt żaden żadnych ani",
    cs="ne není nejsou nejsem nikdy nic žádný žádné nemá nemám",
    sv="inte ej aldrig ingen inget inga nej",
    da="ikke aldrig ingen intet nej",
    nb="ikke aldri ingen intet nei",
    fi="ei en et emme ette eivät älä",
    hu="nem ne soha nincs sem",
    tr="değil değilim değiliz değildir yok yoktur asla hayır",
    id="tidak bukan belum jangan tak",
    vi="không chưa chẳng đừng",
    el="δεν μην όχι ποτέ",
    ar="لا ليس لست ليست لم لن",
    he="לא אין",
    hi="नहीं मत",
)
# Where a denial is a part of a word, or of a text without spaces.
NEGATING_PARTS = {
    "zh": re.compile(
        "(?<![对差要])不(?![错仅但管少同久断然]|过[^敏期滤])|没(?!问题|关系)"
        "|未(?!来)|无(?![线论])|(?<![特分区类级告识性个])别(?![人的])|勿"
    ),
    "ja": re.compile("(?<![少危])(?:ない(?!と)|なかっ|なく(?!て[はも]))|(?<!すみ)(?<!しれ)ません|いいえ|[せわらか]ず"),
    "ko": re.compile("않|없|아니|아닙|^못|^안$"),
    "tr": re.compile(r"\w\w(?:m[iu]yor|m[ae](?:d[iu]|z|y[ae]c[ae]|m[iu]s))"),
}
# These deny in effect, so they may stand for a "not". The second lot count only as written, or "gone" would bring
# in "go", and "hardly" "hard".
SOFT_NEGATIONS = stems(
    """without instead rather against unless until only except seldom stop quit avoid
    reject refuse decline deny drop remove replace abandon cancel ban forbid forbidden prohibit prevent exclude skip
    omit disable lack miss fail lose hate dislike oppose doubt impossible absent absence zero postpone defer
    disprove wrong false ignore forget regardless revert former left leave vegetarian vegan ditch scrap rip
    veto dismiss discard disagree disapprove discourage"""
) | folded(
    """gone hardly barely rarely scarcely
    ohne statt anstatt nur abgelehnt verworfen verboten verzichtet gegen sin solo carece rechazó rechazado descartó
    descartado prohibido sans seulement rejeté refusé écarté interdit sem apenas rejeitado descartou senza invece
    scartato rifiutato vietato zonder alleen afgewezen без вместо только отказались отказалась отказался отклонили
    запрещено bez zamiast tylko odrzucił odrzucono utan uden uten ilman 拒 弃 禁 免 否 停 只 却 送 止 未 不 無 非"""
)
# "Object" is mostly a thing, so only these forms are read as "oppose".
OBJECTING = folded("objected objecting objection objections")
# A statement may put its source's "not" in one of these words. They are too common to be grounds for a "not".
CONSTRAINTS = stems(
    """struggle difficult difficulty trouble hard tough off free delay rule despite require need must before
    persevere persist determined"""
)
CHANGES = stems("change switch move migrate replace")
UNFINISHED = stems("still pending outstanding remain open todo later need yet")
COMPLAINTS = stems("too but bad awful terrible horrible annoying boring worst suck gross ugh overkill expensive slow")
NEGATING_AFFIX = re.compile(r"(?:un|non|dis|in(?=[a-z]{6})|im(?=p)|ir(?=r)|il(?=l))([a-z]{4,})|([a-z]{3,})less")
# A denial in form only.
IDIOM = re.compile(
    r"""(?:can'?t|cannot|can\ not|couldn't|could\ not)\ (?:wait|believe|help|stop|resist|imagine|get\ enough|agree\ more
        |thank|be\ (?:more|\w+er)\b)
    |n't\ (?:i|you|we|it|they|s?he)\W*$|not-so
    |not\ (?:only|just|alone|to\ mention|gonna\ lie|(?:so|too)\ long\ ago|long\ ago)
    |not\ (?P<end>\w+)\ to\ (?P=end)\b  # the ends of a scale
    |no\ (?:matter|doubt|wonder|worries|problem|see|talk)
    |nothing\ (?:like|beats|better|but)
    |never\ (?:forget|fails?|gets\ old|felt\ (?:so|more|better)|been\ (?:so|more|\w+er))\b
    |nicht\ nur|no\ solo|non\ seulement|не\ только""",
    re.VERBOSE,
)
# A denial of one of these affirms what follows: "not a bad idea to", "no way around".
DENIED_TWICE = re.compile(
    r"(?:(?:be|such|so|a|an|have|see|any|really|do) )*"
    r"(bad (?:idea|thing)|hurt|harm in|way a?round|avoid(?:ing)?|without|(?:choice|option) but)\b"
)
# A question in form, which transcribers often leave without its mark, and a proposal in effect.
NEGATIVE_QUESTION = re.compile(
    r"\b(?:why (?:not|don (?:we|you))|(?:can|could|should) (?:we|you) not"
    r"|(?<!\bwe )(?<!\bi )(?<!you )(?<!they )(?<!\bit )(?:can|couldn|shouldn|wouldn) (?:we|you|it))$"
)
# A statement that uses one of these needs a denial of some kind in its source.
REFUSALS = stems("dislike hate lack refuse reject deny unable oppose forbid forbidden ban prohibit")
_OPPOSED = [
    (stems(one), stems(other))
    for one, other in (
        line.split("/")
        for line in """accept approve choose adopt pick agree/reject decline refuse disagree
        love like enjoy prefer adore/hate dislike detest
        enable/disable
        allow permit/forbid forbidden ban prohibit
        increase raise rise/decrease reduce lower
        pass succeed/fail
        win/lose
        buy/sell
        add install/remove uninstall delete
        include/exclude
        start begin/stop quit
        hire/fire
        support/oppose
        remember/forget
        easy/difficult
        cheap cheaper/expensive
        fast faster/slow slower
        minimum/maximum
        mandatory require/optional
        public/private
        safe/dangerous
        true/false""".splitlines()
    )
]
FREQUENCIES = folded("hourly daily weekly fortnightly monthly quarterly yearly")
# For each word, those on its side and those against it.
OPPOSITES = {key: (one, other) for pair in _OPPOSED for one, other in (pair, pair[::-1]) for key in one}


# Speech.


FILLERS = folded("uh uhm um erm mm hm hmm")
# What transcribers write for a noise, or for a word that was cut off.
TRANSCRIBERS_MARK = (
    r"\{(?:disfmarker|vocalsound|nonvocalsound|gap|pause|comment)\}|\[(?:inaudible|crosstalk|laughter|laughs)\]"
)
SUBJECTS = folded("i we you he she it they there that")
# A "no" before one of these answers someone, and denies nothing that follows.
AFTER_A_REPLY = SUBJECTS | folded("the a an this these those my our your but yeah yes okay well just let no not")


# Certainty.


SETTLED = re.compile(
    r"\b(?:confirm(?:s|ed)|verified|prove[dn]|decided|agreed|approved|chose|settled on|concluded|established that"
    r"|bestatigte?|beschlossen|entschieden|confirmo|decidio|confirme|decide|подтвердил\w*|решил\w*)\b|确认|决定|確認|決定"
)
GUESS = re.compile(
    r"\b(?:maybe|perhaps|probably|possibly|presumably|might|(?:may|could) be|likely|hypothetically|what if"
    r"|i (?:suspect|guess|assume)|my (?:best )?guess"
    r"|vielleicht|vermutlich|wahrscheinlich|quizas?|tal vez|probablemente|peut-etre|probablement|talvez|forse|misschien"
    r"|возможно|наверное)\b|可能|也许|かもしれ|たぶん"
)
SUGGESTION = re.compile(
    r"\b(?:i (?:think|believe|suggest|recommend|propose)|i'd (?:suggest|recommend)|my recommendation|(?:we|you) could"
    r"|should we|how about|looks like|seems|appears)\b"
)
PROPOSING = stems("propose suggest recommend want wish")
PUTTING_OFF = re.compile(r"\b(?:think about it|no idea|not sure|come back to|maybe|we'll see)\b")
# A statement with any of these leaves the matter open.
OPEN = re.compile(
    r"\b(?:may|might|could|would|should|if|whether|possib|probab|perhaps|maybe|likely|potential|suggest|propos|recommend"
    r"|consider|think|thought|believ|suspect|guess|assum|hop(?:e|ing)|plan|intend|want|wish|interest|idea|option|seem"
    r"|appear|expect|estimat|about|around|roughly|ask|question|wonder|curious|open|undecided|un(?:sure|clear|confirmed)"
    r"|hypothe|offer|invit|advi[sc]|encourag|contemplat|tentativ)|\?"
)


# People.


FIRST_PERSON = folded(
    """i me my mine myself im ive ich mir mich mein meine meinen meinem yo mi mis soy tengo je j moi mon ma mes eu meu
    minha io mio mia ik mijn я мне меня мой моя ja mam jestem 我 私 僕"""
)
SECOND_PERSON = folded("you your yours yourself du dir dich dein deine tu tus vous toi você jij je ты вы тебя ty 你 您")
THIRD_PERSON = folded("he him his she her er sie él ella il elle ele ela lui lei hij zij он она 他 她 彼")
AGREEMENT = re.compile(
    r"\b(?:too|also|same|either|neither|agree\w*|so (?:am|do|have)|yes|yeah|yep|sure|ok|okay|will)\b"
)


# What a paraphrase adds without adding a claim.


CLAUSE_OPENERS = folded(
    """but because although though whereas while since so and which when if unless until after before aber sondern weil
    denn und pero porque sino mais parce car mas perché maar omdat но потому ale ponieważ bo"""
)
GRAMMAR = english.ENGLISH.grammar | folded(
    """due towards regarding including according whereas onto per able moreover furthermore nonetheless nevertheless
    meanwhile thus hence besides overall amidst afterwards"""
)
PERSONAL_VERBS = stems(
    """believe think feel find love like enjoy prefer want wish hope plan say tell mention express decide agree ask own
    live work go buy meet appreciate value consider propose suggest attend visit"""
)
REPORTING = stems(
    """user team assistant speaker someone people person mention say tell state note report express describe explain
    share discuss talk ask indicate imply suggest propose recommend advise acknowledge emphasize emphasise highlight
    stress believe think feel find consider view see regard value appreciate recognize recognise realize know understand
    want wish hope plan intend aim decide decision agree confirm choose reject undecided conversation recent recently
    current currently previous previously past future upcoming importance important significant significance involve
    include use make get have take give go do show showcase provide experience activity way thing source part form
    reason cause result lead rule named called specifically particularly various actively engage participate attend
    offer encourage support willing willingness sense aware awareness essential valuable
    interest enjoy like love prefer preference passion passionate"""
)
# Each group is one meaning, as far as a paraphrase goes.
_SYNONYMS = """
    buy purchase order|child kid son daughter|mother mom mum mama|father dad papa|grandmother grandma granny
    grandfather grandpa|photo picture pic image photograph|film movie|dog pup puppy pet|cat kitten kitty
    friend pal buddy|job work career employ gig|business biz company firm startup|shop store
    house home apartment flat|car vehicle|bicycle bike cycling|trip travel journey visit vacation holiday
    start begin launch open|finish complete done end|fix repair solve resolve|remove delete drop uninstall
    change switch replace move migrate update|cost price pay spend|big large huge|small little tiny
    difficult hard tough challenge struggle|happy glad joy happiness|help assist support aid
    calm peace relax chill serene tranquil|excited thrilled stoked pumped eager enthusiastic
    grateful thankful thanks gratitude|motivate inspire encourage|create build make develop
    error bug failure fault|database db|repository repo|configuration config setting|production prod
    documentation docs|application app|authentication auth login|duplicate dupe twice|delay postpone slip defer
    approval permission approve ask|doctor physician|ill sick illness|book novel read|song music tune
    tournament tourney competition contest|favorite favourite fav fave|goal dream aspiration
    determined determination persevere persist committed dedicated|receive get obtain|colleague coworker teammate
    postgres postgresql|kubernetes k8s|javascript js|typescript ts|customer client|meeting call|email mail
    memory ram oom|limit cap maximum|own responsible charge owner"""
MEANINGS = {
    stem(word): f"={group.split()[0]}" for group in re.split(r"[|\n]", _SYNONYMS.strip()) for word in group.split()
}
