"""English, and what the local librarian must know about any language."""

import re
from dataclasses import dataclass

NEVER = re.compile(r"(?!)")


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def cue(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.VERBOSE)


@dataclass(frozen=True, eq=False)
class Language:
    code: str  # as wordfreq knows it
    stemmer: str = ""  # as Snowball knows it
    spaced: bool = True

    grammar: frozenset[str] = frozenset()  # if empty, the most frequent words stand in
    vague: frozenset[str] = frozenset()  # would fit a sentence on any subject
    social: frozenset[str] = frozenset()  # greetings, thanks, praise and feelings
    first_person: frozenset[str] = frozenset()
    second_person: frozenset[str] = frozenset()
    negations: frozenset[str] = frozenset()

    back_reference: re.Pattern[str] = NEVER  # a sentence that means nothing without the one before it
    proposal: re.Pattern[str] = NEVER
    refusal: re.Pattern[str] = NEVER
    correction: re.Pattern[str] = NEVER
    change_of_subject: re.Pattern[str] = NEVER

    # The few words that the librarian writes itself. `covers` and `said_by` only stand in stored summaries.
    comma: str = ", "
    conjunction: str = " & "
    covers: str = "{}."
    said_by: str = "({})"
    see_also: str = "→ {}"
    earlier: str = "←"

    def listing(self, items: list[str]) -> str:
        if len(items) < 2:
            return "".join(items)
        return self.comma.join(items[:-1]) + self.conjunction + items[-1]


# English: its word classes, and the turns of phrase that show what a sentence is doing.


DETERMINERS = word_set("a an the my our your his her their its this these those each every any some no another")
PREPOSITIONS = word_set(
    """about above across after against along among around at before behind below between by during for from in inside
    into near of on onto outside over per since through throughout toward towards under until till via with within
    without"""
)
# What comes straight after one of these is a verb.
BEFORE_VERBS = word_set(
    """i we you he she they it who something everything anything nothing everyone nobody to can could will would shall
    should may might must do does did don't doesn't didn't can't cannot won't wouldn't shouldn't couldn't i'll we'll
    you'll it'll they'll i'd we'd you'd i've we've you've let's please never always also just then gonna wanna gotta i'm
    we're you're they're"""
)
FIRST_PERSON_PLURAL = word_set("we we're we've we'll we'd our ours us")
OBJECTS = word_set("me us him them it everything something anything")
PARTICLES = word_set("back out up off over down")
AUXILIARIES = word_set("is are was were has have had will would can could should must isn't aren't wasn't does")
NUMBERS = word_set(
    """zero two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
    eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion half twice
    dozen"""
)
MONTHS = word_set("january february march april june july august september october november december")  # May is a verb
TIMES = MONTHS | word_set(
    """monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays fridays saturdays
    sundays yesterday tomorrow tonight ago recently noon midnight second seconds minute minutes hour hours week weeks
    month months year years weekend weekends daily weekly monthly nightly yearly quarter am pm utc"""
)
UNITS = word_set("g kg mg ml cm mm km ms kb mb gb tb euro euros dollars pounds cents percent grams degrees miles")

_GRAMMAR = word_set(
    """and or but nor so yet if because cause 'cause cuz as than that which whom whose what when where why how whether
    while though although unless whenever whatever wherever however therefore otherwise instead anyway am be been being
    having doing done not there here now too very quite alone rather really pretty even still already only ever again
    once all both either neither few many much more most less least other others such same own one ones mine ours yours
    hers theirs myself ourselves yourself yourselves himself herself itself themselves someone anyone everyone somebody
    anybody everybody nobody nothing none somewhere anywhere everywhere he's she's it's that's there's here's what's
    who's how's where's he'll she'll that'll they've they'd he'd she'd it'd that'd weren't hasn't haven't hadn't ain't
    im ive dont cant thats y'all ya u em maybe perhaps probably actually basically literally definitely totally
    absolutely certainly truly especially usually often sometimes almost enough else away together like etc e.g i.e vs
    kinda sorta super lately soon later earlier exactly simply honestly currently finally generally typically far upon
    plus ahead forward obviously apparently anymore"""
)
_VAGUE = word_set(
    """thing things stuff way ways lot lots bit kind kinds sort type part parts time times day days today morning
    afternoon evening night moment moments life lives world people person folks guy guys man place point case fact idea
    ideas question questions answer example reason matter matters sense side end rest couple bunch ton tons whole get
    gets got gotten getting go goes went gone going come comes came coming make makes made making take takes took taken
    taking give gives gave given giving put puts putting keep keeps kept keeping let lets say says said saying tell
    tells told talk talks talked talking chat chatted chatting speak spoke ask asks asked asking know knows knew known
    think thinks thought thoughts thinking see sees saw seen seeing look looks looked looking seem seems seemed sound
    sounds sounded hear heard hearing mean means meant want wants wanted need needs needed try tries tried trying use
    uses used using find finds found finding help helps helped helping happen happens happened happening bring brings
    brought stay stays staying show shows showed start starts started starting turn turns guess suppose wonder wondering
    remember remind reminds reminded reminder mention mentioned wait share shared sharing believe understand agree
    agreed check checking new old big small little huge long short last next first best better bad worse hard easy real
    true right wrong sure able typical obvious different similar certain possible important quick quickly simple usual
    pic pics news load loads experience experiences conversation discussion meeting various several full general main
    plenty likely ready busy fair clear work works worked working"""
)
_SOCIAL = word_set(
    """hi hey hello hiya howdy yo bye goodbye cya cheers thanks thank thx ty welcome sorry congrats congratulations wow
    whoa woah woohoo yay oh ooh ah aw aww ugh oof oops phew haha hahaha btw fyi idk anytime hehe ha heh lol omg hmm hm
    mm mm-hmm uh-huh uh um huh yeah yea yep yup yes nope nah ok okay alright well gotcha noted np worries dude buddy
    mate bro good fine tough rained tired sleepy hungry bored weather sunny rainy raining chilly lazy shame"""
)
FEELINGS = word_set(
    """great nice cool awesome amazing wonderful fantastic brilliant excellent perfect lovely beautiful gorgeous cute
    adorable sweet fun funny incredible impressive interesting stunning special neat terrific epic crazy wild glad happy
    happiness proud excited exciting excitement thrilled stoked pumped grateful thankful gratitude appreciate
    appreciated blessed lucky luck hope hoping hopefully wish pleasure enjoy enjoying joy helpful inspiring inspired
    inspires inspire inspiration inspirational motivating motivated motivates motivation encouragement encouraging
    supportive rewarding fulfilling meaningful powerful positive positivity feel feels felt feeling feelings journey
    dreams worth vibes vibe blast awe precious cherish relaxing"""
)

ENGLISH = Language(
    "en",
    "english",
    grammar=_GRAMMAR | DETERMINERS | PREPOSITIONS | BEFORE_VERBS | OBJECTS | PARTICLES | AUXILIARIES,
    vague=_VAGUE,
    social=_SOCIAL | FEELINGS,
    first_person=word_set("i i'm i've i'll i'd im ive me my mine myself"),
    second_person=word_set("you you're you've you'll you'd your yours yourself ya u y'all"),
    negations=word_set("no not never none nothing nobody neither nor without cannot dont cant"),
    back_reference=cue(
        r"""^(?:(?:and|but|so|then|also|plus|now)\b,?\ )?
        (?:it|its|they|their|them|he|she|his|her|otherwise|because|which|both|neither|either|there(?=\ (?:i|we|you)\b)
          |this(?!\ (?:week|month|year|morning|afternoon|evening|quarter|sprint|summer|winter|spring|autumn|fall))
          |that|these|those|if\ (?:so|not|it|they|that)|after\ that|the\ (?:former|latter))\b
        |^(?:but|or|then)\b"""
    ),
    proposal=cue(
        r"""\b(?:(?:you|we)\ (?:could|might|should|may\ want)|(?:i|i'd|i\ would)\ (?:suggest|recommend|propose)
        |(?:how|what)\ about|what\ if|why\ not|why\ don't|(?:should|shall|could)\ we|consider|let's|maybe|perhaps
        |(?:one|another|an)\ (?:option|idea|alternative)|my\ (?:suggestion|recommendation|advice)|i'd\ (?:go|use))\b"""
    ),
    refusal=cue(
        r"""^(?:(?:hmm|well|oh|thanks|sorry|actually|but)\b[,.!]?\ ){0,3}
            (?:(?:no|nope|nah)(?:\ ?[,.!;:—–-]|$|\ (?:thanks|way|we|i)\b)|not\ (?:now|yet|for|going|that|an\ option))
        |\b(?:let's\ not|rather\ not|(?:we|i)\ (?:won't|will\ not|don't\ want|do\ not\ want|can't\ afford)
            |we(?:'re|\ are)\ not\ (?:going|doing|using|moving|switching|adding)|(?:decided|i'm)\ against|ruled?\ out
            |i\ disagree|(?:won't|wouldn't)\ work|overkill|too\ (?:expensive|risky|complex|costly)
            |(?:stick|sticking|stay|staying)\ (?:with|on))\b"""
    ),
    correction=cue(
        r"""^(?:actually|update|edit)\ ?[,:]|\b(?:correction|to\ correct|i\ was\ wrong|i\ misspoke|my\ mistake|i\ meant
        |(?:scratch|strike)\ that|no\ longer|any\ ?more|instead|change\ of\ plans?|from\ here\ on
        |(?<!right\ )(?<!for\ )(?<!years\ )(?<!months\ )now(?!\ that|\ i'm\ \w+(?:ing|ed)\b)
        |(?:mov|chang|switch|rais|lower|increas|reduc|bump|push|postpon|reschedul|renam|replac|extend|upgrad|updat)e?[ds]
        |cancell?ed|(?:up|down)\ to\ \W?\d|(?:goes|went|cut|dropped)\ (?:\S+\ ){0,3}to\ \W?\d\w*)\b
        |,\ not\ (?!just|only|to\b|much|too)"""
    ),
    change_of_subject=cue(
        r"""^(?:\w{1,10}[,.]?\ ){0,2}(?:by\ the\ way|btw|unrelated|separately|off[ -]topic|moving\ on|switching\ topics?
        |on\ (?:another|a\ different|a\ separate|an\ unrelated)\ (?:note|topic|subject)|changing\ the\ subject
        |(?:next|different|separate|another|other|second|third|last|new)\ (?:item|topic|subject|thing|question)
        |one\ (?:more|other|last)\ thing)\b"""
    ),
    conjunction=" and ",
    covers="Covers {}.",
    see_also="See also {}.",
    earlier="Earlier",
    said_by="From conversations with {}.",
)

# Words that lead into a sentence and add nothing to it.
OPENER = cue(
    r"""(?:hi|hey|hello|morning|good\ (?:morning|afternoon|question|point|call|idea)|great\ question|oh|ooh|ah|aw+|wow
    |whoa|woah|haha|lol|hmm+|um|uh|mm|well|so|ok|okay|alright|all\ right|right|sure\ thing|sure|cool|great|nice|perfect
    |awesome|thanks|thank\ you|yeah|yea|yep|yup|yes|exactly|absolutely|definitely|totally|certainly|of\ course|agreed
    |got\ it|understood|noted|anyways?|also|plus|by\ the\ way|btw|fyi|honestly|basically|you\ know|i\ mean|guess\ what
    |man|unrelated|separately|on\ another\ note|one\ more\ thing|heads[ -]up|for\ the\ record|speaking\ of\ which
    |good\ news|additionally|in\ addition|furthermore|moreover)\b"""
)
# Asks for something without a question mark.
REQUEST = cue(
    r"""^(?:please\ )?(?:(?:can|could|would|will)\ you|(?:tell|show|give|help|walk|remind|write)\ (?:me|us)|explain
    |summari[sz]e|describe|(?:how|what|where|why|when)\ (?:do|does|did|is|are|should|can|would)\ )\b"""
)
# In a friendly conversation these mostly make up encouragement, though at work they may be the point.
ABSTRACT = word_set(
    """impact difference progress challenge challenges passion passionate strength strong memories success goal goals
    change power peace beauty love loving support grow growth connect connection energy effort dedication determination
    courage chance opportunity future step steps care kindness encourage push pushing reach focus focused key essential
    crucial value values purpose perspective setback setbacks struggles overcome achieve achievement creativity"""
)
# An aspect that any subject has.
FACETS = word_set(
    """agenda process procedure checklist plan plans policy tips rules schedule overview basics guide details steps
    requirements advice options"""
)
# Each is also written as a verb and a particle, and is the same subject either way.
PHRASAL_NOUNS = word_set(
    """rollback rollout rollover backup setup signup signoff checkout checkup cleanup failover fallback handover handoff
    shutdown startup teardown lockdown lockout logout lookup markup mockup payout payback pickup dropoff kickoff layoff
    cutover switchover takeover timeout turnover warmup cooldown burnout breakup breakdown callback writeup scaleup
    scaledown slowdown optout buyout sellout chargeback"""
)
