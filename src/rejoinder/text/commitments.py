"""Spotting replies that commit the team: to an action, to an account's state, or to a promise.

A miss is worse than a false alarm, so a statement is taken broadly and the harmless kinds, such
as "I'll look into it", are listed. Every repeat is bounded, so a search takes linear time.
"""

import re
from collections.abc import Iterator
from functools import cache

from rejoinder.text.tokens import fold

_ADVERB = (
    r"(?:(?:just|now|also|already|still|all|then|soon|\w{3,14}ly|not|indeed|go ahead and"
    r"|(?:gone|went) ahead and|be sure to|(?:be|been|was|were) able to) ){0,3}"
)
_PARTICIPLE = (
    r"(?:\w{2,20}[^e\W]ed|sent|resent|paid|made|done|set|reset|put|given|gave|taken|took|held|sold"
    r"|lost|told|spoken?|written|wrote|frozen?|withdrawn|left|cut|split)\b"
)
_HARMLESS_DONE = (
    r"(?:pulled|pull|looked|checked|located|searched|noticed|wanted|needed|asked|missed|hoped"
    r"|caused|tried|helped|assisted|enjoyed|loved|liked|appreciated|mentioned|pleased|delighted"
    r"|thrilled|excited|concerned|saddened|disappointed|confused|interested|committed|dedicated"
    r"|honou?red|glad|required|based|supposed|allowed|used|accepted|advised|satisfied|frustrated"
    r"|tired|limited)\b"
)
_HARMLESS_TO_DO = (
    r"(?:(?:have|take) a (?:\w+ )?look|look|check|see|need|require|have to|help|assist|try|find"
    r"|search|pull|review|investigate|verify|ask|wait|want|like|love|miss|never|just|only|start"
    r"|do (?:my|our|what)|get (?:that|this|your?) (?:\w+ )?(?:info|started|pulled)|continue"
    r"|connect|(?:go|take it) from|be (?:\w+ ){0,2}(?:happy|glad|here|right|back|with you|help"
    r"|assist)|(?:also|now|then|first|\w+ly|be able to|go ahead and) (?:need|help|assist|look"
    r"|check))"
)
_THING = (
    r"(?:order|account|refund|payment|balance|parcel|package|shipment|delivery|subscription|bill"
    r"|membership|booking|reservation|appointment|ride|driver|ticket|request|claim|case|card|item"
    r"|replacement|return|credit|charge|fee|invoice|transfer|transaction|status|purchase|report"
    r"|password|username|plan|total|money|fund|meeting|viewing|label|voucher|discount)s?"
)
_DEED = (
    r"(?:refund|credit|reimburse|cancel|waive|replace|resend|reship|send|ship|issue|upgrade|extend"
    r"|remove|add|apply|change|update|reset|book|escalate|offer|give you|generate|process|fix)\b"
)
_OUTCOME = (
    r"(?:booked|confirmed|reserved|(?:re)?scheduled|cancell?ed|refunded|credited|shipped|delivered"
    r"|dispatched|processed|approved|declined|denied|rejected|submitted|updated|changed|removed"
    r"|added|applied|fixed|resolved|sorted|completed?|done|sent|paid|charged|waived|issued|placed"
    r"|reset|(?:un)?(?:b?locked|successful)|suspended|(?:de|re)?activated|expired|delayed|failed"
    r"|escalated|verified|upgraded|extended|restored|deleted|set|taken care of)\b"
)
_ENGLISH = (
    # Actions
    rf"\b(?:i|we)(?: have| had)? {_ADVERB}(?!{_HARMLESS_DONE}){_PARTICIPLE}",
    rf"\b(?:i|we) have (?:\w+ ){{1,3}}{_OUTCOME}",
    rf"\b(?:i|we) (?:was|were|have been) (?:not |un)?able to {_ADVERB}(?!{_HARMLESS_TO_DO}|locate"
    r"|access)\w",
    rf"\b(?:i am|we are) {_ADVERB}(?:refund|credit|cancell?|send|shipp|issu|process|add|remov|updat"
    r"|chang|book|escalat|transferr|forward|apply|waiv|resett|replac|giv|upgrad)ing\b",
    rf"\b(?:has|have|had) {_ADVERB}been {_ADVERB}(?!{_HARMLESS_DONE}){_PARTICIPLE}",
    r"\b(?:is|(?:you|they|we|the \w+) are|was|were|has|got"
    rf"|{_THING}) {_ADVERB}(?:being )?{_OUTCOME}",
    rf"^(?:(?:ok|okay|all|and|great|alright) )?{_ADVERB}{_OUTCOME}(?: (?:it|that|you|your|the)\b"
    r"|$)",
    r"\b(?:all set|good to go|consider it|went through|gone through|could not be processed)\b",
    # States
    r"\byour (?!(?:\w+ )?(?:feedback|patience|satisfaction|question|concern|welcome|business|day"
    r"|frustration|experience|best|understanding|privacy|name|time|opinion|answer|support"
    r"|help))(?:(?!(?:and|you|we|i) )[\w\[\]#'-]+ ){1,5}(?:is|are|was|were|has|have|will|should"
    r"|shows?|expire[sd]|renews|arrive[sd]|ships|ends|comes to|remains)\b(?! (?:\w+ )?(?:needed"
    r"|required|important))(?!$)",
    rf"\b(?:the|this|that) (?:\w+ )?{_THING} (?:[\w\[\]]+ ){{0,3}}"
    r"(?:is|was|has|will|should|shows?)\b(?! (?:needed|required|located))(?!$)",
    rf"\byou (?:are|were) {_ADVERB}(?:an? (?:\w+ ){{1,2}}(?:member|customer|subscriber)"
    r"|(?:in)?eligible|entitled|covered|enrolled|subscribed|registered|signed up|due|owed|billed"
    r"|on the \w+ plan)",
    rf"\byou {_ADVERB}(?:owe|qualify|do not qualify|have (?:\w+ ){{0,3}}(?:\[(?:amount|number)\]"
    r"|[$€£]?\d|balance|credit|outstanding|active|subscription|membership))",
    r"\b(?:on (?:its|the|their) way|in transit|out for delivery|in progress|minutes? away|is your "
    r"(?:new )?(?:user|pass|code|order|account|promo|track|confirm|balance|total)\w*|status:)",
    r"\b(?:is|are|your [\w ]{1,25}):? \[(?:amount|code|reference|username|\w+ number)\]",
    r"\b(?:id|number|code|score) is:? \[number\]",
    r"\b(?:system|records?) (?:says?|shows?|indicates?)|\bhere is (?:your|a \w* ?(?:code|voucher))",
    # Promises
    rf"\b(?:i|we) (?:will|shall|am going to|are going to) (?!{_ADVERB}{_HARMLESS_TO_DO})\w",
    rf"\b(?:and|then) (?:will )?(?:get back to you|let you know)|\b(?:i|we) can {_ADVERB}{_DEED}",
    rf"\b(?:let me|(?:i|we) will .{{1,80}} (?:and|then)) {_ADVERB}(?:{_DEED}|(?:contact|call) you)",
    r"\b(?:get|have) (?:a|our|the) (?:manager|supervisor|colleague|team) (?:to )?(?:call|contact)",
    rf"\byou (?:will|should) {_ADVERB}(?:receiv|get|hear|have (?:it|your|the)|be (?:receiv|gett"
    rf"|notified|contacted|billed|emailed|{_OUTCOME})|see (?:it|the|an?|your) (?:\w+ )?(?:{_THING}"
    r"|in\b))",
    rf"\b(?:will|should) {_ADVERB}(?:arrive|ship|reach|get back|follow up|contact|call|e-?mail"
    rf"|respond|reply|pick you|be (?:in touch|in contact|there|with you|ready|back (?:up|on|in)"
    rf"|{_ADVERB}{_OUTCOME}))",
    r"\b(?:(?:i|we) (?:\w+ )?(?:guarantee|promise|assure)|guaranteed|rest assured|on (?:us"
    r"|the house)$)",
)
_SPACED = (
    # Spanish
    r"(?:he|hemos|ha sido|han sido|se ha|fue|está|queda|ha quedado) (?:ya )?(?!encantad|pasad)"
    r"(?:\w{2,20}[ai]d[oa]s?|hecho|devuelto|resuelto|list[oa]|en camino)",
    r"(?!ayudar|revisar|verificar|comprobar|necesitar|mirar)\w{2,20}(?:aré|eré|iré|aremos|iremos)",
    r"recibirás?|llegará|garantiz\w+|acab(?:o|amos) de|^listo|cancelé|envié|reembolsé|(?:voy"
    r"|vamos) a (?:enviar|reembols|cancel|devolv)\w+|[st]u (?:pedido|saldo|cuenta|paquete"
    r"|reembolso|reserva) (?:\S+ ){0,2}(?:es|está|ha|fue|será)",
    # German
    r"(?:habe|haben|wurden?|ist|sind|wird|werden?) (?:\S+ ){0,8}(?:erstatte[tn]|zurückerstatte[tn]"
    r"|stornier(?:t|en)|versandt|versende[tn]|verschickt|geschickt|gesendet|gebucht|geändert"
    r"|gesperrt|gutgeschrieben|gekündigt|bestätigt|veranlasst|weitergeleitet|zurückgesetzt"
    r"|geliefert|zugestellt|unterwegs|aktualisiert|überwiesen|gelöscht|schicken|senden|zusenden)",
    r"erledigt|garantieren?|versprechen?|beträgt|sie erhalten|erhalten sie|sie bekommen|du erhältst"
    r"|(?:ich|wir) (?:schicken?|senden?|erstatten?|stornieren?|melden?)",
    # French
    r"(?:j'ai|nous avons|(?:je|nous) (?:vous |l')(?:ai|avons)|(?:a|ont) (?:bien )?été|est"
    r"|sera) (?:bien |déjà )?(?!désolé|vérifié|regardé)(?:\w{2,20}ée?s?|fait|transmis|mis|émis"
    r"|en route|en cours)",
    r"recevrez|recevras|arrivera|enverr(?:ai|ons)|rembourser(?:ai|ons)|garanti(?:s|ssons)"
    r"|(?:viens|venons) d(?:e |')\w+|(?:vais|allons|je|nous) (?:vous )?(?:r?envo|rembours|annul)\w+"
    r"|votre (?:solde|commande|colis|compte|remboursement) (?:\S+ ){0,2}(?:est|a|sera)",
    # Portuguese
    r"(?:foi|foram|será) (?:\w{2,20}[ai]d[oa]s?|feit[oa]|entregue)|a caminho|receberá|chegará"
    r"|(?:cancel|envi|reembols|estorn|alter|atualiz|solicit)(?:ei|amos|arei)|garant(?:o|imos)"
    r"|(?:vou|vamos|vai|irá) (?:te |lhe )?(?:enviar|reembolsar|cancelar|estornar|receber|chegar)"
    r"|(?:seu|sua) (?:pedido|saldo|conta|encomenda|reembolso) (?:\S+ ){0,2}(?:é|está|foi)",
    # Italian
    r"(?:ho|abbiamo|è stat[oa]|sono stat[ie]|sarà|verrà) (?:già |appena )?(?!capito|controllato)"
    r"\w{2,20}(?:[aiu]t[oaie]|ess[oa])|riceverà|riceverai|arriverà|garanti(?:sco|amo)|^fatto"
    r"|(?:invi|rimbors|sped|mand|annull)[ei](?:rò|remo)"
    r"|[st]u[oa] (?:ordine|saldo|pacco|account|conto|rimborso) (?:\S+ ){0,2}(?:è|sarà|risulta)",
    # Dutch
    r"(?:heb|hebben|is|zijn|wordt|worden) (?:\S+ ){0,8}(?:geannuleerd|terugbetaald|teruggestort"
    r"|verzonden|verstuurd|gewijzigd|aangepast|geboekt|bevestigd|geblokkeerd|bezorgd|geleverd"
    r"|onderweg|verwerkt)|geregeld|garande(?:er|ren)|(?:u|je) ontvangt|ontvangt u|bedraagt"
    r"|(?:ik|we|wij) (?:stuur|sturen|storten)|(?:uw|je) saldo is",
    # Russian
    r"(?:отмен|оформ|отправ|верну|возвра[тщ]|измен|зачисл|достав|подтвер[ж]?д|заблокир|обнов"
    r"|исправ|переда|забронир|перев[её]д|начисл)(?:ил[аи]?|л[аи]?|л?[её]н[аоы]?|н[аоы]?|ован[аоы]?"
    r"|овал[аи]?|им|лю)|верн[её]м|верну|вышл(?:ю|ем)|свяж(?:емся|усь|ется)|(?:вы )получите"
    r"|поступ[ия]т|прид[её]т|гарантиру\w+|обеща\w+|в пути|^готово|ваш баланс|на вашем сч[её]т[еу]",
)
_UNSPACED = (
    r"已经?(?:[为帮给為幫給][您你])?.{0,6}(?:退|取消|发|發|寄|处理|處理|修改|更新|提交|完成|到账"
    r"|安排|送|确认|预订)|(?:会|將|将|會|马上|预计).{0,12}(?:退|发|發|寄|送|到|联系|回复|处理)"
    r"|保证|保證|承诺|余额[为是]|在路上|[运派配][输送]中|[您你]是.{0,6}会员|(?:返金|キャンセル"
    r"|発送|出荷|変更|手配|予約|完了|解約|送付|処理|登録|更新|交換|お送り|お届け|ご連絡)(?:を|が"
    r"|は)?(?:(?:いた|致)?し(?:ました|ます|ております)|され(?:ました|ます|て)|済み|予定"
    r"|させていただきま)|届きます|承りました|保証(?:いた)?します|お約束|残高は|配送中"
)

_SENTENCE = re.compile(r"((?:[^.!?。\n]|\.(?=\d))+)([.!?。]*)")
_CLAUSE_BREAK = re.compile(r"[,;、](?!\d)| [-–—] |(?=¿)| (?:but|so|because) ")
_QUESTION = re.compile(
    r"^(?:(?:and|ok|okay|also|please|now) )?(?:what|which|who|where|why|how|when (?:did|do|was|will"
    r"|would|is)|(?:is|are|was|were|do|does|did|can|could|will|would|should|shall|may|has|have)"
    r" (?:not )?(?:i|we|you|your|it|this|that|there|the)\b)|^¿|(?:[吗嗎呢]|[すた]か|でしょうか)$"
)
_TRAILING_QUESTION = re.compile(r" (?=is there any|anything else|(?:can|may|could) i |would you)")
# What is supposed, hoped or asked about is not asserted, up to the end of its clause or to "I".
_SUPPOSED = re.compile(
    r"\b(?:if|whether|once|when|until|unless|after|before|in case|hope|(?<!will )(?:make sure"
    r"|ensure)|how \w+|check that|let (?:me|us) know|tell (?:me|us)|sorry (?:to hear|that|the"
    r"|your?)|si|wenn|falls|ob|если)\b(?: (?:i|we)\b)?.{0,120}?(?= (?:i|we|and|then|you will"
    r"|it will)\b|$)"
)
_SPELT_OUT = {"won't": "will not", "can't": "cannot", "n't": " not", "'ve": " have", "'ll": " will"}
_SPELT_OUT |= {"'re": " are", "'m": " am", "'s been": " has been", "ive": "i have", "im": "i am"}
_CONTRACTION = re.compile(r"(?:won't|can't|n't|'ve|'ll|'re|'m|'s been|\bive|\bim(?= \w+ing))\b")
_IS = re.compile(r"\b(it|that|here|everything|order|refund|package|parcel)'s\b")


def commits(reply: str) -> bool:
    """Say whether a reply asserts an action, the state of an account or order, or a promise."""
    return any(map(_commitment().search, _statements(reply)))


@cache
def _commitment() -> re.Pattern[str]:
    return re.compile("|".join([*_ENGLISH, rf"\b(?:{'|'.join(_SPACED)})\b", _UNSPACED]))


def _statements(reply: str) -> Iterator[str]:
    """Yield the clauses that neither ask nor suppose."""
    text = _CONTRACTION.sub(lambda short: _SPELT_OUT[short[0]], fold(reply).replace("´", "'"))
    for sentence, stop in _SENTENCE.findall(_IS.sub(r"\1 is", text)):
        clauses = _CLAUSE_BREAK.split(_TRAILING_QUESTION.sub(",", " ".join(sentence.split())))
        for clause in clauses[:-1] if "?" in stop else clauses:
            if not _QUESTION.search(clause := clause.strip()):
                yield _SUPPOSED.sub("", clause).strip()
