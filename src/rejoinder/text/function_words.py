"""Words that say nothing of a message's subject, in widely used languages.

The lists are merged, so a word that has a subject in another of the languages is left out.
"""

import regex

from rejoinder.text.tokens import words

FUNCTION_WORDS = frozenset(
    words(
        """a about after again all already also am an and any anyone anything are aren as at be
        because been before being both but by can cannot cant could couldn d dear did didn didnt
        do does doesn doesnt doing don done dont each else even ever for from get gets getting
        give go going good got had has hasn have haven having he hello help her here hey hi him
        his how i if im in into is isn it its just kind know let like ll m make many may me
        might more most much must my need needs no nor not now of off ok okay on once one only
        or other our out over please possible re really regards s see shall she should so some
        something sorry still such sure t take tell than thank thanks that the their them then
        there these they thing think this those to today too up us ve very want wanted was wasn
        way we well were what when where whether which while who why will with won wont would
        yes yet you your yours
        al algo aquí como cómo con cual cuál cuando cuándo de del donde dónde el él ella en es
        esa ese eso esta está están estar este esto estoy favor fue gracias ha han hacer hay
        hola la las le les lo los más mi mis muy necesito nos nuestro nuestra o para pero podría
        por puede pueden puedo que qué quiero se ser si sí sin sobre su sus te tengo tiene todo
        tu tus un una uno usted y ya yo
        aber alle als auch auf aus bei bin bis bitte brauche danke das dass dem den denn der des
        dich die diese dieser dieses dir doch du ein eine einem einen einer er für gibt guten
        habe haben hallo hat ich ihnen ihr ihre ihrem ihren ihrer ist ja kann kein keine können
        man mein meine meinem meinen meiner mich mir mit möchte muss nach nicht noch nur ob oder
        schon sehr sich sie sind über um und uns unser unsere vom von vor wann warum wenn werden
        wie wir wird wo wurde zu zum zur
        à ai au aux avec avez avoir bonjour c ça ce ces cet cette comment dans des elle est et
        été êtes être faire il j je l ma mais merci mes moi mon n ne nous notre ou où pas peut
        peux plus pour pourquoi pouvez puis qu quand quel quelle qui sa sont suis sur très une
        veux vos votre voudrais vous
        ao aos com da dos e é ela ele em essa esse eu foi isso já meu minha na não nas obrigada
        obrigado olá onde os pelo pela pode posso qual quando quero são sem seu sua tem tenho
        uma você
        che ci ciao cosa dei della di dove è gli grazie ho io mia mio nel non per più può questo
        sono sua suo tuo vorrei
        aan bedankt dat dit een graag heb heeft het hoe ik kan kunt maar met mijn naar niet nog
        op u uw van voor waar wat wij wil zijn
        att av det din er ett har hej hur hvordan ikke inte jag jeg med min mitt och og på som
        till vi
        być co czy dla gdzie jak jest mam moja moje mogę mój nie od po proszę się są tak w z za
        że
        ama ben benim bir bu daha için ile lütfen merhaba mı mu nasıl var
        ada anda apa bagaimana bisa dan dari dengan ini itu kami ke saya tidak untuk yang
        а бы был была было в вам вас ваш ваша ваше вы где да для до если есть же за здравствуйте
        и из или к как какая какой когда ли меня мне мной могу мое моего моей можно мой моя мы
        на нас не нет но нужно о он она от по пожалуйста почему при с со спасибо так то у уже
        хочу что это я
        أريد أن أنا أو أين إلى التي الذي شكرا على عن في كيف لا لم ما متى مرحبا مع من هذا هذه هل
        هو هي يمكن يمكنك يمكنني אני את איך זה יש לא לי מה על עם של שלי
        आप आपका और कब का कि की के कैसे को क्या नहीं पर मुझे में मेरा मेरी मैं यह से हूँ है हैं
        हो
        감사합니다 수 싶어요 안녕하세요 어떻게 있나요 있습니다 저는 제 주세요"""
    )
)

# English words that may be the subject, but mostly are not.
EVERYDAY_WORDS = frozenset(
    words(
        """able actually afternoon ago always another answer appreciate around ask away back bad
        best better big bit came come coming day days everything evening excuse feel few find
        fine first found great happy hear hope keep keeps kindly last later left little long
        look looking lot love made man mean morning mr mrs ms never new next nice night nobody
        nothing old people put question quick quite right said same say says seem seems send
        sent sincerely sir someone soon start talk things thought three time times tomorrow
        tried try trying two until use used usually wait week weeks wish wishes wonder
        wondering work write year years yesterday"""
    )
)

UNSPACED_FUNCTION_WORDS = regex.compile(
    r"请问|谢谢|[您你]好|可以|怎么样?|什么|如何|为什么|一下|已经|没有|还是|这个|那个|今天|需要"
    r"|[我你您他她它们們的了吗嗎呢吧啊是在有和与就都也还很请請这這那个個把被不没想要会能]"
    r"|\p{Hiragana}+|私"  # In Japanese, endings and particles.
    r"|สวัสดี|ขอบคุณ|ครับ|ค่ะ|คะ|ฉัน|ผม|คุณ|ของ|ที่|ได้|ไหม|ไม่|อย่างไร|และ|การ|เป็น|จะ|แล้ว|กรุณา"
)
