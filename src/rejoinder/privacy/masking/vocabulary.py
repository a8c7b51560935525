"""The words that masking knows, as patterns for lower-case text. A new language goes here."""

_LOCK = "(?:door|gate|entry|entrance|alarm|buzzer|garage|keypad|locker|lock ?box|key ?(?:safe|box))"

# What each kind of secret is called.
NAMES = {
    "phrase": r"pass ?phrases?|(?:seed|recovery|secret|mnemonic) phrase|phrase secrète"
    r"|phrase de passe|frase (?:secreta|de (?:contraseña|paso))|(?:кодовая|парольная) фраза",
    "password": r"(?<!\d)pass ?(?:word|code)s?|passwd|(?<![a-z])(?:pwd?|clave|senhas?"
    r"|pass(?= ?[:=]))|(?:pass|kenn)w(?:ort|örter)|contrase[ñn]as?|mots? de passe|wachtwoord|hasło"
    r"|lösenord|şifre\w?|парол[ья]|密[码碼]|パスワード|비밀번호|كلمة (?:المرور|السر)|पासवर्ड"
    r"|(?:wi-?fi|wpa2?|network security) key",
    "pin": rf"(?<![a-z])(?:{_LOCK} ?codes?|code(?= (?:for|to|on) (?:\w{{1,9}} ){{1,2}}{_LOCK}\b)"
    r"|türcode|digicode|pins(?= are|:)|pin|otp|geheimzahl|пин|code (?:secret|confidentiel)"
    r"|(?:verification|one-time|2fa|login|access) codes?)(?:code)?|暗証番号|验证码",
    "cvv": r"(?<![a-z])(?:cv[vc]2?|ccv|security code|sicherheitscode|prüfnummer|cryptogramme"
    r"|c[oó]digo de segur(?:idad|ança)|(?:code|digits) on the back)|安全码|セキュリティコード",
    "recovery": r"(?:recovery|backup) (?:codes?|keys?)|wiederherstellungscodes?"
    r"|codes? de (?:secours|récupération)|c[oó]digos? de recupera\w{3,4}",
    "key": r"(?:api|secret|access|private|account)[ _-]?key|(?:api|access|auth|refresh)token"
    r"|(?<![a-z])(?:token|secret|bearer)|clientsecret|authorization: (?:basic|key)",
}
# A piece of every name. Looking for these is several times quicker than looking for the names.
HINTS = """pass pw pin cv code key token secret bearer authoriz phrase frase digits contrase
    clave cryptog digo otp kennw geheimz senha wachtw prüfn hasł lösen şifre
    пин парол фраза 密 パス 비밀 كلمة पास 暗証 验证 安全 セキュ"""

IS = (
    r"(?:is|was|are|were|will be|should be|ist|lautet|war|sind|es|era|son|est|sont|é|è|är|jest"
    r"|это|هي)\b|['’]s\b|[是为為は는은]"
)
OWNER = r"my|your|our|his|her|their|the|this|(?:mein|dein|ihr)e?n?|das|mon|votre|le|mi|[st]u|la|мой"
CONJUNCTION = (
    r"and|but|or|so|because|if|when|which|though|although|und|aber|oder|et|mais|ou|y|pero|mas|ma"
    r"|maar|но|и"
)

# In India a "PIN code" is a postcode.
INDIAN_PLACES = (
    "india|(?:new )?delhi|mumbai|bangalore|bengaluru|chennai|kolkata|hyderabad|pune|ahmedabad"
    "|jaipur|lucknow|noida|gurgaon|gurugram|kochi|karnataka|maharashtra|kerala|gujarat|tamil nadu"
)

# What is said about a password, as against what it is.
DESCRIPTIONS = (
    # Its state.
    r"(?:in|un|non)?(?:correct[oae]?s?|corrett[oa]|valid[oae]?|secure|safe|known|set|true|active)"
    r"|wrong|false|weak|strong|short|different|identical|similar|separate|unique|specific|global"
    r"|blank|empty|null|none|nil|lost|gone|forgot(?:ten)?|stolen|broken|dead|reset|ready|private"
    r"|secret|confidential|mandatory|optional|(?:un)?necessary|important|temporary|permanent"
    r"|current|hidden|shown|written|given|taken|chosen|kept|stuck|easy|hard|simple|complex|random"
    r"|plain|normal|standard|default|automatic|manual|present|absent|obsolete|(?:ir)?relevant"
    r"|ancient|personal|sensitive|compliant|underneath"
    r"|redundant|essential|accurate|exact|stale|case|(?:upper|lower)case|(?:alpha)?numeric|longer"
    r"|shorter|stronger|weaker|older|newer|below|above|inside|under|mine|ours|(?:some|every"
    r"|else)where|either|neither|enough|almost|somehow|sometimes|often|maybe|perhaps|nope|yeah"
    r"|(?:fail|miss|expir|chang|sav|stor|show|ask|prompt|work|lock|block|reject|refus|accept|reset+"
    r"|(?:dis)?appear|vanish|loop|sync|load|updat|pend|caus|act|return|stop+|crash|revert|stick"
    r"|bounc|function|match|connect|authenticat|check|enter|typ|click|generat|remember)(?:e?s?|ing)"
    # The things around it.
    r"|pass(?:word|phrase|code)s?|user(?:name)?s?|e?mail|webmail|accounts?|log[io]n|app|server|host"
    r"|port|provider|manager|settings?|options?|preferences|security|privacy|tools|menu|field|box"
    r"|prompt|authentication|connection|timeout|failure|error|warning|issue|problem|version|code"
    r"|string|text|(?:character|letter|digit|number|symbol|word|sentence)s?"
    # In other languages.
    r"|falsch|korrekt|abgelaufen|vergessen|verloren|weg|leer|kurz|lang|leider|immer|(?:un)?sicher"
    r"|faux|perdu|bon|trop|court|toujours|obligatoire|demasiado|cort[oa]|larg[oa]|errat[oa]|errónea"
    r"|(?:in)?corret[oa]|scadut[oa]|troppo|onjuist|verlopen|fout|fel|błędne|nieprawidłowe"
)
ENGLISH_ENDINGS = r"\w+[^e]ed|\w{3,}(?:(?<![fi])(?<![eo]l)ly|arily|[ai]ble|less|ive)|\w+n['’]t"
OTHER_ENDINGS = r"\w{3,}(?:[ai]d[oa]|ée?|ig|lich|iert|mente?|ый|ен)|ge\w{3,}(?:t|en)"

# Protocols and products. With a version, their names look like passwords.
TECHNOLOGIES = (
    r"x?oauth|openid|saml|ntlm|kerberos|gssapi|ldaps?|fido|u2f|[th]otp|(?:start)?tls|ssl|ssh|s?ftp"
    r"|https?|imaps?|pop|smtps?|ipv|tcp|udp|wpa|wep|sha|md|cram|scram|aes|rsa|ed25519|pbkdf|pkcs|argon|bcrypt"
    r"|base|utf|(?:iso|rfc|kb|aadsts|err|error|port)-?\d*|win(?:dows)?|mac(?:os)?|osx|ios|android|linux"
    r"|ubuntu|debian|(?:ms|o|m)365|office|microsoft|outlook|exchange|google|gmail"
    r"|yahoo|icloud|itunes|iphone|ipad|chrome|firefox|safari|thunderbird|1password|lastpass"
    r"|keepass(?:xc)?|bitwarden|keychain|authenticator|auth(?=0)|okta|paypal|python|java|php|mysql"
)
