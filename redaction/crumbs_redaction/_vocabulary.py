"""The words that field names are made of. A phrase is written without separators: `apikey`, `firstname`."""

from crumbs_redaction import _languages
from crumbs_redaction._kinds import Kind


def words(text: str) -> frozenset[str]:
    """Return the set of the words in `text`."""
    return frozenset(text.split())


# A key that ends in one of these phrases holds that kind of value.
_PHRASES = {
    Kind.PASSWORD: """
        password passwd passphrase passcode pwd pswd psw pswrd pword passw secret mnemonic seedphrase recoveryphrase
        apikey accesskey secretkey privatekey privkey signingkey encryptionkey masterkey authkey licensekey sessionkey
        accountkey subscriptionkey sshkey hmackey appkey applicationkey clientkey consumerkey deploykey adminkey
        servicekey rolekey sharedkey aeskey cryptokey fernetkey jwtkey gpgkey tlskey sslkey webhookkey serverkey
        stripekey openaikey anthropickey awskey sendgridkey mailgunkey twiliokey crumbskey
        cvv cvc securitycode pincode otp totp otpcode totpcode mfacode facode verificationcode recoverycode backupcode
        resetcode authcode authorizationcode codeverifier securityanswer secretanswer psk
        pinnumber mpin smscode logincode accesscode unlockcode onetimecode twofactorcode otpseed totpseed
        sessiondata authhash authuserhash storepass keypass requirepass
    """,
    Kind.TOKEN: """
        token authorization auth credential cred cookie jwt bearer csrf xsrf pass pw pin
        jsessionid phpsessid sessid connectsid authheader authorizationheader cookieheader
    """,
    Kind.OPAQUE: "key signature sig hmac salt pepper assertion samlresponse pat",
    Kind.EMAIL: "email emailaddress emailaddr mailaddress",
    Kind.PHONE: """
        phone phonenumber phoneno phonenum telephone telephonenumber tel mobile mobilenumber mobileno cell cellphone
        cellnumber fax faxnumber msisdn whatsapp contactnumber
    """,
    Kind.CARD: "card cardnumber cardno cardnum creditcard ccnumber ccnum cc pan",
    Kind.IBAN: "iban ibannumber",
    Kind.ACCOUNT: "accountnumber bankaccount routingnumber sortcode",
    Kind.NATIONAL_ID: """
        ssn socialsecurity socialsecuritynumber nationalid nationalidnumber nationalinsurancenumber nino taxid
        taxnumber taxpayerid itin passport passportnumber passportno passportid driverslicense driverlicense
        drivinglicence driverslicensenumber driverlicensenumber aadhaar aadhaarnumber nhsnumber cpf pesel personnummer
        codicefiscale dni nif nric bsn socialinsurancenumber
    """,
    Kind.NAME: """
        firstname lastname fullname middlename givenname familyname surname forename maidenname legalname realname
        preferredname lname cardholder accountholder nameoncard
    """,
    Kind.ADDRESS: "address addr addressline street streetname housenumber zip zipcode postcode postalcode",
    Kind.BIRTH_DATE: "dob birthdate birthday dateofbirth bornon",
    Kind.NAME_IF_PERSON: "name displayname nickname fname",
    Kind.ADDRESS_IF_PERSON: "city town",
}
PHRASES = {phrase: kind for kind, text in _PHRASES.items() for phrase in text.split()}

# These are recognized at the end of a run of letters too: PGPASSWORD, csrfmiddlewaretoken.
JOINED = ("password", "passwd", "secret", "apikey", "secretkey", "accesskey", "privatekey", "token", "pwd")

# After a phrase, these still name the value itself; any other word names something about it.
SAME_VALUE = words("""
    hash hashed digest value val values raw plain plaintext text str string bytes encrypted enc encoded b base hex pem
    confirm confirmation repeat again old new current first second data json list input param normalized lower
    prod production staging dev test live v
""")
ABOUT = words("""
    id ids uuid name names type kind count length len size path file dir url uri endpoint at time date ttl expiry
    expires version ref arn field label prefix format algorithm policy status error message usage limit env var
    fingerprint pattern regex class method header
""")

# Before a phrase, these make it a flag, an action or a measure.
NOT_A_VALUE = words("""
    is has have use uses should can needs require requires allow enable enabled show hide with include num max min
    total per send sent resend validate
""")
PLAIN_TOKENS = words("""
    page next prev previous continuation pagination cursor sync resume idempotency cancel cancellation first last eos
    bos pad unk sep cls mask stop start end input output prompt completion cached reasoning unexpected expected
    design lock fencing progress
""")
PLAIN_KEYS = words("""
    primary foreign unique sort partition cache idempotency public publishable pub routing object row index group
    dedup dedupe lookup hash range storage translation message issue project parent shard lock map column field item
    bucket file blob redis event task job request trace span order correlation flag feature metric config host
    socket websocket
""")
PASS_OWNERS = words("""
    db database mysql pg postgres redis smtp mail email ftp ssh user admin root proxy auth key store new old current
    confirm login bind ldap mongo rabbitmq mqtt wifi
""")
PIN_OWNERS = words("""
    card user account atm security login sim new old current confirm wallet payment transaction device unlock door
    access secret customer
""")
PLAIN_ADDRESSES = words("""
    ip ipv mac server client host remote local peer bind listen net network socket memory base contract wallet proxy
    broker return virtual instruction web
""")
POSTAL = words("billing shipping delivery home mailing postal residential ship bill")
SENT_TO = words("shipto billto deliverto soldto shippedto billedto deliveredto")

USERS = words("user owner") | _languages.USERS
PEOPLE = _languages.PEOPLE | words("""
    user customer person people employee patient member contact author committer owner recipient sender buyer guest
    student teacher passenger subscriber applicant candidate payer payee holder beneficiary assignee reviewer staff
    attendee shopper resident spouse signer addressee consignee traveler traveller purchaser donor
""")
# A value under one of these is about the same thing as its parent.
WRAPPERS = words("""
    before after old new row rows data record records result results values fields attributes profile details info
    changes params parameters body json form node edges
""")
# In a query string or a form, these hold a credential if their value is long and random.
FORM_SECRETS = words("key code sid session ticket")
FORMS = words("form body query params args post get data payload")
# The columns of a key-value table, or the keys of a dictionary, of which one names what the other holds.
NAMERS = words("""
    name key k field column header param parameter attribute property label loc selector setting option variable
    clave chave cle schlussel nombre nome nom ключ
""")
NAMED = words("value values val v old new before after input valor valeur wert valore значение")
# Siblings that make a bare `name` a thing's.
THINGS = words("sku price quantity qty version kind duration span trace arguments")

# Inside a sensitive container, fields that end in one of these are evidence and identify nobody.
EVIDENCE = words("""
    type kind status state country region province currency amount brand scope scopes role roles provider method scheme
    algorithm alg mode at expires expiry expiration in ttl age created updated domain path site samesite required format
    description title error errors message reason count length host port url uri endpoint version timezone label
    username user
""")
# A weak password that happens to equal the value of such a field is a coincidence.
LABELS = words("""
    id kind name type status state level role table service function module logger method phase operation op env
    environment plan line count quantity amount total port code database db system host
""")
