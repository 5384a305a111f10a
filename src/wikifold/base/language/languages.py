"""Languages other than English, and detecting a text's language. Those with no word lists rely on word frequency."""

import re
from functools import cache

from wikifold.base.language.english import ENGLISH, Language, cue, word_set
from wikifold.base.language.lexicon import commonest_words

_SPANISH = Language(
    "es",
    "spanish",
    social=word_set(
        "hola gracias adiós buenos buenas días tardes noches vale genial perfecto saludos jaja luego alegro"
    ),
    first_person=word_set("yo mi mis me mí conmigo soy estoy tengo voy"),
    negations=word_set("no nunca jamás sin ni"),
    back_reference=cue(r"^(?:eso|esto|él|ella|ellos|pero|entonces|si\ no)\b"),
    proposal=cue(r"\b(?:podrías|podríamos|sugiero|propongo|recomiendo|y\ si)\b"),
    refusal=cue(r"^no[,.!]|\b(?:mejor\ no|prefiero\ no|no\ vamos\ a)\b"),
    correction=cue(
        r"\b(?:corrección|corrijo|en\ realidad|me\ equivoqué|ya\ no|ahora|a\ partir\ de|(?:subi|baja|cambia)do)\b"
    ),
    change_of_subject=cue(r"^(?:por\ cierto|otra\ cosa|cambiando\ de\ tema)\b"),
    conjunction=" y ",
    covers="Trata de: {}.",
    earlier="Antes",
    said_by="De conversaciones con {}.",
)
_FRENCH = Language(
    "fr",
    "french",
    social=word_set("bonjour bonsoir salut coucou merci revoir bientôt super génial parfait d'accord bonne journée"),
    first_person=word_set("je j'ai j'en j'y moi mon ma mes"),
    negations=word_set("ne pas jamais sans non aucun aucune"),
    back_reference=cue(r"^(?:ça|cela|c'est|elle|elles|ils|mais|sinon|ensuite)\b"),
    proposal=cue(r"\b(?:pourrais|pourriez|pourrait|suggère|propose|recommande|et\ si)\b"),
    refusal=cue(r"^non\b|\b(?:hors\ de\ question|je\ préfère\ ne\ pas)\b"),
    correction=cue(
        r"\b(?:correction|rectification|en\ fait|me\ suis\ trompée?|désormais|maintenant|changé|passée?\ à)\b"
    ),
    change_of_subject=cue(r"^(?:au\ fait|autre\ chose|autre\ sujet|rien\ à\ voir)\b"),
    conjunction=" et ",
    covers="Sujets : {}.",
    earlier="Auparavant",
    said_by="D’après des conversations avec {}.",
)
_GERMAN = Language(
    "de",
    "german",
    social=word_set(
        "hallo moin servus guten danke dank vielen tschüss gern gerne super prima toll klar schönen geht's"
    ),
    first_person=word_set("ich mir mich mein meine meinen meinem meiner"),
    negations=word_set("nicht nie niemals kein keine keinen ohne nein"),
    back_reference=cue(r"^(?:er|sie|das\ (?:ist|war|geht|dauert)|dann|danach|dafür|damit|aber|sonst)\b"),
    proposal=cue(r"\b(?:könntest|könnten|könntet|schlage|empfehle|wie\ wäre)\b"),
    refusal=cue(r"^(?:nein|nee)\b|\b(?:lieber\ nicht|auf\ keinen\ fall)\b"),
    correction=cue(r"\b(?:korrektur|nicht\ mehr|geirrt|ab\ sofort|sondern|jetzt|erhöht|gesenkt|geändert|verschoben)\b"),
    change_of_subject=cue(r"^(?:übrigens|anderes\ thema|noch\ etwas)\b"),
    conjunction=" und ",
    covers="Themen: {}.",
    earlier="Früher",
    said_by="Aus Gesprächen mit {}.",
)
_PORTUGUESE = Language(
    "pt",
    "portuguese",
    social=word_set("olá oi obrigado obrigada tchau bom boa ótimo legal perfeito valeu abraço beleza"),
    first_person=word_set("eu meu minha meus minhas mim sou estou tenho vou"),
    negations=word_set("não nunca sem nem"),
    proposal=cue(r"\b(?:poderia|poderíamos|sugiro|proponho|recomendo|que\ tal)\b"),
    refusal=cue(r"^não[,.!]|\b(?:melhor\ não|prefiro\ não)\b"),
    correction=cue(r"\b(?:correção|na\ verdade|me\ enganei|já\ não|agora|a\ partir\ de|mudou|subiu)\b"),
    conjunction=" e ",
    covers="Assuntos: {}.",
    earlier="Antes",
    said_by="De conversas com {}.",
)
_ITALIAN = Language(
    "it",
    "italian",
    social=word_set("ciao buongiorno buonasera salve grazie mille prego arrivederci perfetto ottimo benissimo presto"),
    first_person=word_set("io mio mia miei mie mi ho"),
    negations=word_set("non mai senza no"),
    proposal=cue(r"\b(?:potresti|potremmo|suggerisco|propongo|consiglio)\b"),
    refusal=cue(r"^no[,.!]|\b(?:meglio\ di\ no|preferisco\ di\ no)\b"),
    correction=cue(r"\b(?:correzione|in\ realtà|ho\ sbagliato|anzi|adesso|da\ ora|cambiat[oa]|aumentat[oa])\b"),
    conjunction=" e ",
    covers="Argomenti: {}.",
    earlier="Prima",
    said_by="Da conversazioni con {}.",
)
_DUTCH = Language(
    "nl",
    "dutch",
    social=word_set("hallo hoi goedemorgen bedankt dank dankjewel doei prima top leuk fijn graag ziens"),
    first_person=word_set("ik mijn mij me"),
    negations=word_set("niet nooit geen zonder nee"),
    proposal=cue(r"\b(?:zou\ kunnen|zouden\ kunnen|stel\ voor|zullen\ we)\b"),
    refusal=cue(r"^nee\b|\bliever\ niet\b"),
    correction=cue(r"\b(?:correctie|niet\ meer|vergist|voortaan|verhoogd|verplaatst|gewijzigd)\b"),
    conjunction=" en ",
    covers="Onderwerpen: {}.",
    earlier="Eerder",
    said_by="Uit gesprekken met {}.",
)
_CHINESE = Language(
    "zh",
    spaced=False,
    vague=word_set(
        "怎么 怎么样 如何 什么 需要 应该 可以 然后 之后 之前 以后 今天 最近 一下 东西 事情 先 使用 进行 每次"
    ),
    social=word_set(
        "你好 您好 大家好 早上好 晚上好 谢谢 多谢 感谢 再见 拜拜 好的 哈哈 不客气 辛苦 不错 明白 收到 天气 挺好"
    ),
    first_person=word_set("我 我的"),
    negations=word_set("不 没 没有 不是 不要 不能 不会 别 未 无"),
    back_reference=cue(r"^(?:它|他|她|这样|那样|然后|但是|否则|所以)"),
    proposal=cue(r"建议|可以考虑|不如|要不|可以试"),
    refusal=cue(r"^(?:不[，,。了]|不行|不用|不要|算了|还是不)"),
    correction=cue(r"更正|纠正|说错|改成|改为|改到|不再"),
    change_of_subject=cue(r"^(?:对了|另外|顺便|换个话题)"),
    comma="、",
    conjunction="与",
    covers="内容包括{}。",
    earlier="此前",
    said_by="来自与{}的对话。",
)
_JAPANESE = Language(
    "ja",
    spaced=False,
    vague=word_set("今日 最近 必要 場合 方法 毎回 本当"),
    social=word_set(
        "こんにちは こんばんは おはよう ありがとう よろしく お願い お疲れ様 疲れ 了解 元気 天気 さようなら"
    ),
    first_person=word_set("私 僕 俺 わたし"),
    negations=word_set("ない ません なく なかっ ず"),
    back_reference=cue(r"^(?:それ|これ|その|でも|しかし|だから)"),
    proposal=cue(r"どうですか|どうでしょう|ましょうか|おすすめ|提案"),
    refusal=cue(r"^(?:いいえ|いや|いえ)|やめ(?:て|ま)|見送"),
    correction=cue(r"訂正|間違|ではなく|変更"),
    change_of_subject=cue(r"^(?:ところで|別件|話は変わ)"),
    comma="、",
    conjunction="と",
    covers="内容：{}。",
    earlier="以前",
    said_by="{}との会話より。",
)
_BY_FREQUENCY_ALONE = {
    "da": "danish",
    "fi": "finnish",
    "hu": "hungarian",
    "nb": "norwegian",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
    "tr": "turkish",
    **dict.fromkeys(("ca", "cs", "id", "pl", "uk", "vi"), ""),
}
_SPACED = (
    ENGLISH,
    *(_SPANISH, _FRENCH, _GERMAN, _PORTUGUESE, _ITALIAN, _DUTCH),
    *(Language(code, stemmer) for code, stemmer in _BY_FREQUENCY_ALONE.items()),
)

_KANA = re.compile("[\u3040-\u30ff]")
_HAN = re.compile("[\u3400-\u9fff]")
_LETTERS = re.compile(r"[^\W\d_\u3040-\u30ff\u3400-\u9fff]+")
_SAMPLE_CHARACTERS = 1_500


def language_of(text: str) -> Language:
    sample = text[:_SAMPLE_CHARACTERS].lower()
    words = _LETTERS.findall(sample)
    kana, han = len(_KANA.findall(sample)), len(_HAN.findall(sample))
    if kana + han > len(words):
        return _JAPANESE if kana * 10 > han else _CHINESE

    def hits(language: Language) -> float:
        markers = _marker_words(language)
        return sum(1 if len(word) > 1 else 0.5 for word in words if word in markers)

    # Settling the usual case first spares loading the other word lists.
    if hits(ENGLISH) >= 0.33 * len(words):
        return ENGLISH
    # Neighbours such as Spanish and Catalan share most short words, so a close call goes to the one described here.
    likeliest = max(_SPACED, key=lambda language: hits(language) * (1.25 if language.social else 1))
    # Terse technical text has few common words in any language.
    return likeliest if hits(likeliest) >= max(0.15 * len(words), 1.5 * hits(ENGLISH)) else ENGLISH


@cache
def _marker_words(language: Language) -> frozenset[str]:
    return commonest_words(language.code, 150) | language.social
