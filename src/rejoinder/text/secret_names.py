"""What secrets are called in the languages whose requests `secret_requests` cannot read.

There, naming a secret counts as asking for it, unless a word close by shows it is only spoken of.
The patterns are for folded text.
"""

_CARD = (
    r"(?:kart[yąeęiu]?|kartic[aei]|kartičk\w*|cardului|card|карт(?:ки|ці|ата|ице|ы)|κάρτ\w+"
    r"|kartu|kad|thẻ|targeta|kortelės|kartes|kaardi|kortin|kortet|kadi)"
)
_NUMBER = (
    r"(?:numer\w*|nr|dane|danych|cyfr\w*|čísl\w+|údaj\w*|broj\w*|številk\w+|număr\w*|datele|номер\w*"
    r"|број|дані|αριθμ\w+|στοιχεία|nomor|nombor|số|número|nambari|namba)"
)
NAMES = {
    "card": rf"\b{_NUMBER} (?:\w+ ){{0,3}}{_CARD}\b"
    rf"|\b{_CARD} (?:numara|bilgi|numer|numur|num[bm]r)\w*"
    r"|\b\w*(?:kort(?:s|in)?(?:numm?er|númer|uppgifter|oplysninger|opplysninger)|kortin ?tied"
    r"|kártya ?(?:szám|adat)|kaardinum)\w*|\b\w*(?:kortin|korttisi) numero\w*"
    r"|\bkartınızın numara\w*"
    r"|\bkártyá\w* szám\w*|(?:رقم|أرقام|بيانات|شماره) (?:ال)?(?:بطاق|کارت)|(?:מספר|פרטי) ה?כרטיס"
    r"|کارڈ نمبر|कार्ड (?:का )?(?:नंबर|संख्या|विवरण)|কার্ড\S* ন[মা]\S*|카드 ?(?:번호|정보)|เลข(?:ที่)?บัตร",
    "password": r"\b(?:hasł\w*|haśle|hasl[oa]|hesl[oaeu]m?|gesl[oa]|lozink\w+|лозинк\w+|парол\w*"
    r"|parol[aăei]\w*|jelsz[óa]\w*|şifre\w*|lösenord\w*|passord\w*|adgangskode\w*|kodeord\w*"
    r"|lykilorð\w*|salasan\w+|parool\w*|slaptažod\w+|fjalëkalim\w*|contrasenya|contrasinal"
    r"|pasahitz\w*|cyfrinair|wagwoord|kata (?:sandi|laluan)\w*|mật khẩu|nenosiri|nywila"
    r"|κωδικ\w+ (?:\w+ )?πρόσβασ\w+|συνθηματικ\w+)\b|كلم[ةت]\w? (?:ال)?(?:مرور|سر)|رمز عبور|گذرواژه"
    r"|پاس ?ورڈ|סי?סמ[האת]|पासवर्ड|পাসওয়ার্ড|கடவுச்சொல்|పాస్.?వర్డ్|პაროლ|գաղտնաբառ"
    r"|비밀 ?번호|패스워드|รหัสผ่าน",
    "pin": r"\b(?:kod\w* (?:sms|weryfikacyjn\w+|jednorazow\w+|blik)|ověřovací kód|doğrulama kod\w+"
    r"|engångskod\w*|engangskode\w*|kode verifikasi|mã xác \w+|пін)\b"
    r"|رمز التحقق|קוד אימות|인증 ?번호",
}
_RESET = (
    r"z?reset\w*|zmie[nń]\w*|zmian\w+|zapomn\w+|obnov\w+|změn\w+|zmen\w+|zapomen\w+"
    r"|zabud\w+|promije\w+|vaih[dt]\w+|unohd\w+|تعيين|تغيير|نسيت|לאפס|איפוס"
    r"|zaborav\w+|schimb\w+|uitat|скин\w+|змін\w+|забу\w+|смен\w+|återställ\w*|glöm\w+|nulstil\w*"
    r"|tilbakestill\w*|glemt|sıfırla\w*|değiştir\w*|unut\w+|visszaállít\w*"
    r"|elfelejt\w*|\w*ubah|ganti|lupa|đặt lại|đổi|quên|επαναφ\w+|αλλάξ\w+"
)
_NEVER = (
    r"nigdy|nikomu|nikdy|nikada?|nikoli|niciodată|ніколи|нікому|никога|aldri\w?|koskaan|soha|asla"
    r"|kimseyle|jangan|ποτέ|לעולם|أبدا|đừng|bao giờ|कभी|절대"
)
_DO_NOT = (
    r"nie \w+|ne(?:sdíl|zdieľ|posíl|posiel|uvád)\w+|nu \w+|не \w+|älä \w+|μην \w+|لا \w+|אל \w+"
)
SPOKEN_OF_BEFORE = rf"\b(?:{_RESET}|{_DO_NOT}) (?:\w+ )?$|\b(?:{_NEVER})\b|(?:รีเซ็ต|เปลี่ยน|ลืม)$"
SPOKEN_OF_AFTER = rf"^\w* (?:{_RESET}|zosta\w+|byl[oa]?|재설정|변경|रीसेट|बदल)|\b(?:{_NEVER})\b"
