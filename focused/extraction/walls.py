"""What pages say when they stand in place of content: log-in, consent, challenge and pay walls, and parked domains.

These are turns of phrase, not nouns, so that an article about cookies or passwords is no wall. A short wall in a
language that is not here comes out as thin, which is not kept either.
"""

import re

from focused.extraction.passages import size_of

LONGEST_WALL = 4_000
LONGEST_TEASER = 1_500
WALL_SHARE = 0.4  # of the text, in sentences that a wall would say
LITTLE_ELSE = 200

_GATE = re.compile(
    r"\b(?:(?:log|sign)[ -]?(?:in|on) (?:to|or|with|using|required|below)|(?:please|must|need to) (?:log|sign)[ -]?in"
    r"|be (?:logged|signed) in|forgot(?:ten)? (?:your )?password|(?:create|have) an? (?:free )?account|members only"
    r"|uses? (?:\w+ )?cookies|(?:accept|reject|allow|decline) (?:all|cookies)|your (?:consent|privacy|personal data)"
    r"|(?:manage|change) (?:your )?(?:\w+ )?(?:choices|preferences|consent)|our (?:\d+ )?(?:partners|vendors)"
    r"|(?:cookie|privacy) (?:settings|policy|preferences)|personali[sz]ed (?:ads|advertising|content)"
    r"|(?:enable|turn on|requires?) (?:javascript|cookies)|(?:check|verify)ing (?:your|that you|if the|the site)"
    r"|(?:you are|you're) (?:not )?(?:a )?(?:human|robot|bot|over \d\d|\d\d or)|not a robot|(?:the|this) captcha"
    r"|unusual (?:traffic|activity)|access (?:is |has been )?denied|(?:been|was) blocked\."
    r"|your (?:ad ?blocker|connection)"
    r"|melden sie sich|passwort vergessen|(?:verwenden|nutzen|verwendet) cookies|alle akzeptieren|ihre einwilligung"
    r"|kein roboter|connectez-vous|mot de passe oublié|utilis\w+ des cookies|tout accepter|votre consentement"
    r"|pas un robot|inici[ae]r? sesión|(?:utiliza|usa)(?:mos)? cookies|aceptar tod|aceitar tod|faça login"
    r"|utilizziamo i cookie|accetta tutt|gebruik\w* cookies"
    r"|войдите|забыли пароль|(?:использу\w+|файлы) cookie|не робот)"
    r"|ログインして|cookieを使用|请登录|請登入|使用 ?cookie|人机验证|로그인이 필요"
)
_PAY = re.compile(
    r"\b(?:(?:subscribe|register|sign up|(?:log|sign) in)(?: \w+){0,3}"
    r" to (?:continue|read|keep reading|unlock|view the)"
    r"|to (?:continue|keep) reading|already an? (?:subscriber|member)|subscribers?[ -]only"
    r"|(?:for|to) (?:paid )?subscribers"
    r"|(?:your|of) free articles|(?:purchase|buy|unlock) (?:this|the full) (?:article|story)|nur für abonnenten"
    r"|weiterlesen mit|bereits abonnent|réservé aux abonnés|déjà abonné|(?:para|solo) suscriptores|seguir leyendo"
    r"|riservato agli abbonati|para assinantes|только для подписчиков)|有料会員|付费阅读"
)
_PARKED = re.compile(
    r"\b(?:domain\w*|dominio|domínio|домен)\b[^\n]{0,60}?(?:for sale|parked|parking|has expired|zum verkauf|kaufen"
    r"|à vendre|en venta|à venda|in vendita|te koop|прода)|\b(?:buy|purchase|about) this domain"
    r"|\bparked (?:free|domain|by)|域名.{0,8}(?:出售|转让)"
)
_YOU = re.compile(r"\b(?:you|your|sie|ihre?|vous|votre|usted)\b")
_SENTENCE = re.compile(r"[^.!?。\n]+[.!?。]?")


def is_wall(title: str, text: str, *, has_password: bool) -> bool:
    size = size_of(text)
    if size > LONGEST_WALL:
        return False
    text = text.lower().replace("\u2019", "'")
    if size < LONGEST_TEASER and _PAY.search(text):
        return True
    gates = sum(size_of(sentence) for sentence in _SENTENCE.findall(text) if _GATE.search(sentence))
    is_suspect = gates or has_password or _GATE.search(title.lower())
    return gates > WALL_SHARE * size or bool(is_suspect and size - gates < LITTLE_ELSE)


def is_parked(title: str, text: str) -> bool:
    return size_of(text) < LONGEST_TEASER / 2 and _PARKED.search(f"{title}\n{text}".lower()) is not None


def is_about_its_host(host: str, title: str, text: str) -> bool:
    """Whether a short page has no subject but its host's name, as one does that is served for any host and path."""
    name = host.removeprefix("www.")
    if size_of(text) > LONGEST_TEASER / 2 or "." not in name or name[-1].isdigit():
        return False
    title, text = title.lower().removeprefix("www."), text.lower()
    signs = title.startswith(name) + (title == name) + min(text.count(name), 2)
    return signs >= 2 or (signs == 1 and len(_YOU.findall(text)) > len(text) / 250)
