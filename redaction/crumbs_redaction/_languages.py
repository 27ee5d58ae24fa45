"""The words of field names in languages other than English.

Each list has a line for each language or group of languages. An underscore stands where the words of a phrase may be
written apart. Accents and case do not count: see `fold`.
"""

import unicodedata

from crumbs_redaction._kinds import Kind
from crumbs_redaction._patterns import regex

_ACCENT = regex("[\u0300-\u036f\u064b-\u065f\u0640\u093c]")
_PLAIN_LETTERS = str.maketrans({"ß": "ss", "ı": "i", "ł": "l", "Ł": "L", "đ": "d", "Đ": "D", "ø": "o", "ة": "ه"})


def fold(text: str) -> str:
    """Return `text` without accents and full-width forms."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text))).translate(_PLAIN_LETTERS)


def _words(text: str) -> frozenset[str]:
    return frozenset(fold(text).lower().split())


# These name a password in a sentence too. The last line has what is left when Latin-1 is read as UTF-8.
PASSWORDS = _words("""
    密码 密碼 口令 mima
    パスワード 暗証番号 パスコード パスフレーズ
    비밀_번호 비번 패스워드 암호
    contraseña contrasenia contrasenya contraseñas clave_de_acceso
    senha senhas palavra_passe
    mot_de_passe mots_de_passe mot_passe mdp
    passwort kennwort passwörter
    parola_d_ordine parola_di_accesso
    wachtwoord paswoord
    şifre şifresi şifrem şifreniz parolası parolanız
    kata_sandi kata_laluan
    hasło hasła hasłem
    mật_khẩu mật_mã
    пароль пароля паролем пароли parol
    كلمة_المرور كلمة_مرور كلمة_السر كلمة_سر الرقم_السري رمز_المرور رمز_عبور گذرواژه
    पासवर्ड कूटशब्द পাসওয়ার্ড
    lösenord passord adgangskode salasana heslo jelszó lozinka συνθηματικό κωδικός_πρόσβασης סיסמה סיסמא รหัสผ่าน
    contrase_a l_senord
""")

# A key that holds one of these phrases holds that kind of value, unless another of its words says otherwise.
_PHRASES = {
    Kind.PASSWORD: """
        密钥 秘钥 私钥 密鑰 金鑰 验证码 驗證碼 安全码
        秘密鍵 シークレット api_キー アクセスキー 認証コード 確認コード セキュリティコード
        비밀_키 시크릿 api_키 인증_번호 인증_코드
        secreto clave_secreta clave_privada clave_api clave_de_api código_de_verificación código_verificación
        código_de_seguridad código_seguridad
        segredo chave_secreta chave_privada chave_api chave_de_api código_de_verificação código_verificação
        código_de_segurança código_segurança
        clé_secrète clé_privée clé_api clé_d_api code_secret code_confidentiel code_de_vérification cryptogramme
        geheimnis geheimzahl geheimschlüssel api_schlüssel api_schluessel sicherheitscode bestätigungscode zugangscode
        segreto chiave_segreta chiave_privata chiave_api codice_di_verifica codice_segreto
        geheime_sleutel api_sleutel verificatiecode toegangscode
        gizli_anahtar api_anahtarı doğrulama_kodu güvenlik_kodu
        kunci_rahasia kunci_api kode_verifikasi kode_otp
        sekret klucz_api klucz_prywatny tajny_klucz kod_weryfikacyjny
        khóa_bí_mật mã_xác_thực mã_xác_nhận mã_bảo_mật
        секрет секретный_ключ приватный_ключ ключ_api api_ключ ключ_доступа пин_код код_подтверждения кодовое_слово
        المفتاح_السري مفتاح_سري رمز_التحقق
        गुप्त_कुंजी ओटीपी
    """,
    Kind.TOKEN: """
        令牌 凭证 トークン 토큰 jeton zugangsdaten zugangstoken credenciales credenciais токен رمز_الوصول टोकन
    """,
    Kind.EMAIL: """
        邮箱 郵箱 电子邮件 電子郵件 邮箱地址 邮件地址 メールアドレス 이메일 이메일_주소
        correo_electrónico courriel posta_elettronica e_posta surel электронная_почта البريد_الإلكتروني ईमेल
    """,
    Kind.PHONE: """
        电话 電話 手机 手機 手机号 手機號 联系方式 shouji dianhua
        携帯 携帯電話 denwa
        전화 휴대폰 핸드폰 휴대_전화 연락처
        teléfono teléfonos móvil celular telefone telefones telemóvel fone
        portable téléphone
        telefon telefonnummer rufnummer handy handynummer mobilnummer mobiltelefon
        cellulare telefoon telefoonnummer mobiel gsm
        telefonu cep_telefonu telepon telp ponsel no_hp nomor_hp
        komórka điện_thoại sđt
        телефон телефона телефону мобильный
        هاتف الهاتف جوال الجوال موبايل تلفن
        फोन मोबाइल दूरभाष
        puhelin τηλέφωνο טלפון โทรศัพท์ เบอร์โทร
    """,
    Kind.CARD: """
        卡号 卡號 银行卡 信用卡 カード番号 카드_번호
        tarjeta cartão carte_bancaire numéro_de_carte numéro_carte kreditkarte
        kartennummer kreditkartennummer carta_di_credito numero_carta kaartnummer kart_numarası kart_no kredi_kartı
        nomor_kartu numer_karty số_thẻ номер_карты رقم_البطاقة कार्ड_नंबर
    """,
    Kind.ACCOUNT: """
        银行账号 銀行帳號 口座番号 계좌_번호 número_de_cuenta número_cuenta cuenta_bancaria clabe conta_bancária
        numéro_de_compte kontonummer numero_conto rekeningnummer hesap_numarası nomor_rekening no_rekening numer_konta
        số_tài_khoản номер_счета расчетный_счет رقم_الحساب खाता_संख्या
    """,
    Kind.NATIONAL_ID: """
        身份证 身份證 身分證 护照 護照 证件号 shenfenzheng
        マイナンバー 個人番号 パスポート 旅券番号 免許証番号
        주민_등록_번호 주민_번호 여권
        cédula curp rut cuit cuil nie pasaporte seguridad_social documento_de_identidad documento_identidad
        passaporte rg cnh
        sécurité_sociale numéro_sécu nir passeport
        ausweis ausweisnummer personalausweis personalausweisnummer reisepass reisepassnummer passnummer steuer_id
        steuernummer sozialversicherungsnummer
        passaporto carta_identità burgerservicenummer paspoort paspoortnummer rijksregisternummer
        kimlik tckn tc_no pasaport nik ktp npwp paspor
        paszport paszportu numer_dowodu dowód_osobisty
        cccd cmnd căn_cước hộ_chiếu
        паспорт паспорта снилс инн snils
        رقم_الهوية الهوية_الوطنية الرقم_القومي الرقم_الوطني جواز_السفر
        आधार aadhar पासपोर्ट पैन
        fødselsnummer henkilötunnus rodné_číslo
    """,
    Kind.NAME: """
        姓名 真实姓名 全名 姓氏 xingming
        氏名 苗字 名字 お名前 フリガナ ふりがな
        성명 실명 성함
        nombre_completo primer_nombre segundo_nombre apellido apellidos
        nome_completo primeiro_nome sobrenome nome_da_mãe
        prénom prénoms nom_de_famille nom_famille nom_complet
        vorname nachname familienname geburtsname vollständiger_name
        cognome voornaam achternaam volledige_naam
        ad_soyad soyad soyadı soyisim
        nama_lengkap nama_depan nama_belakang
        imię nazwisko
        họ_tên họ_và_tên
        фамилия отчество фио полное_имя familiya
        الاسم_الكامل الاسم_الأول الاسم_الأخير اسم_العائلة
        पूरा_नाम पहला_नाम उपनाम
        förnamn efternamn fornavn etternavn etunimi sukunimi příjmení прізвище
    """,
    Kind.ADDRESS: """
        地址 住址 街道 邮编 邮政编码 郵遞區號 dizhi
        住所 番地 郵便番号
        주소 우편_번호
        dirección domicilio calle código_postal endereço logradouro morada rua cep
        adresse rue code_postal
        anschrift straße hausnummer postleitzahl plz
        indirizzo adres straat straatnaam huisnummer
        adresi sokak posta_kodu alamat kode_pos
        ulica kod_pocztowy địa_chỉ
        адрес улица почтовый_индекс адреса
        عنوان_الشحن عنوان_السكن عنوان_المنزل عنوان_التوصيل العنوان الشارع الرمز_البريدي
        पता
        osoite διεύθυνση כתובת ที่อยู่
    """,
    Kind.BIRTH_DATE: """
        生日 出生日期 出生年月 出生年月日 生年月日 誕生日 생년월일 생일
        nacimiento fecha_de_nacimiento fecha_nacimiento fecha_nac cumpleaños nascimento data_nasc dt_nasc
        date_de_naissance date_naissance geburtsdatum geburtstag data_di_nascita data_nascita geboortedatum
        doğum_tarihi tanggal_lahir tgl_lahir data_urodzenia ngày_sinh
        дата_рождения день_рождения تاريخ_الميلاد जन्म_तिथि जन्म_तारीख जन्मदिन
    """,
}
# These have other senses, so they count only alone or beside a word for a person: `clave`, but not `clave_producto`.
_AMBIGUOUS = {
    Kind.PASSWORD: "clave parola sandi geheim rahasia पिन пин",
    Kind.OPAQUE: "chave chiave clé schlüssel schluessel sleutel anahtar kunci klucz llave ключ",
    Kind.EMAIL: "correo メール 메일 почта",
    Kind.NAME: "姓 名前 이름 имя الاسم नाम isim",
    Kind.NAME_IF_PERSON: "名 名称 nombre nombres nome nom naam nama ad adı tên اسم",
    Kind.ADDRESS_IF_PERSON: """
        城市 市区町村 도시
        ciudad cidade bairro ville stadt wohnort città woonplaats şehir kota miasto thành_phố город
        المدينة शहर عنوان
    """,
}
SPELLINGS = PASSWORDS.union(*map(_words, (*_PHRASES.values(), *_AMBIGUOUS.values())))
AMBIGUOUS = {word.replace("_", ""): kind for kind, text in _AMBIGUOUS.items() for word in _words(text)}
PHRASES = {word.replace("_", ""): kind for kind, text in _PHRASES.items() for word in _words(text)}
PHRASES |= {word.replace("_", ""): Kind.PASSWORD for word in PASSWORDS}

# German and Dutch join any word to the front of these.
COMPOUND_ENDINGS = tuple(
    _words("passwort kennwort wachtwoord telefon telefonnummer telefoonnummer adresse anschrift adres vorname nachname")
)

# A name beside one of these is as often a login.
USERS = _words("""
    用户 用戶 ユーザー ユーザ 사용자 usuario usuarios utilisateur utilisateurs benutzer nutzer utente utenti gebruiker
    gebruikers kullanıcı kullanıcılar pengguna użytkownik użytkownika użytkownicy пользователь пользователя пользователи
    المستخدم उपयोगकर्ता
""")
PEOPLE = USERS | _words("""
    客户 客戶 顾客 会员 员工 患者 学生 联系人 收件人 收货人 顧客 会員 社員 担当者 受取人 宛名
    고객 회원 직원 환자 수령인 수취인
    cliente clientes clienti persona personas pessoa pessoas paciente pacientes empleado empleados funcionário titular
    destinatario comprador alumno aluno contacto contato
    personne destinataire titulaire
    kunde kunden mitarbeiter empfänger empfaenger inhaber ansprechpartner
    paziente dipendente klant klanten ontvanger medewerker
    müşteri müşteriler alıcı pelanggan penerima karyawan pasien
    klient klienta klienci odbiorca odbiorcy pracownik khách_hàng người_nhận
    клиент клиента клиенты получатель получателя покупатель покупателя сотрудник сотрудника пациент пациента
    العميل عميل المستلم ग्राहक
""")
PEOPLE = frozenset(word.replace("_", "") for word in PEOPLE)

# Beside a phrase, these still name the value itself: articles, and words such as new, confirm, number and access.
SAME_VALUE = _words("""
    确认 確認 確認用 哈希 明文 号 號 码 号码 號碼 番号 ハッシュ 확인 해시 번호
    de del da do du des di della d l la el le van của
    nueva nuevo nova novo nouveau nouvelle neues neu nuova nieuw nieuwe yeni baru nowe mới новый الجديدة नया
    actual atual actuel aktuelles attuale huidig mevcut anterior antigua antiga ancien altes vecchia oud eski lama
    stare cũ старый текущий الحالية
    confirmar confirmación confirmação confirmer bestätigung wiederholung conferma bevestiging tekrar konfirmasi
    подтверждение
    número numéro nummer numarası nomor numer số номер رقم नंबर संख्या
    bd banco dados datos acceso acesso accès accesso akses доступа sesión sessão
    envío entrega livraison facturación facturation spedizione pengiriman dostawy доставки
""")
# These make a key a fact about the value: its length, its date, its type, an error or a rule.
ABOUT = _words("""
    longitud tamaño tamanho comprimento longueur taille länge lunghezza lengte uzunluğu panjang długość длина طول
    fecha datum tarihi tanggal дата تاريخ em
    tipo typ tipi jenis тип نوع estado statut stato durumu статус
    erro erreur fehler errore fout hata błąd ошибка خطأ mensaje mensagem meldung messaggio сообщение
    política politique regla regra règle campo champ feld поле intentos tentativas tentatives versuche
    mínimo mínima máximo máxima expira expiración expiração validade ablauf
""")
