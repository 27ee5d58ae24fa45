import json
import unicodedata
from urllib.parse import urlencode

import pytest

from crumbs_redaction import _languages, _vocabulary
from crumbs_redaction._kinds import SENSITIVE
from tests.redaction.marks import MASK, Hide, assert_masks_the_marks

KEYS = {
    "Vb7$tqLm": """
        密码 用户密码 新密码 确认密码 登錄密碼 数据库密码
        密码2 验证码 API密钥 パスワード 新しいパスワード パスワード確認 ﾊﾟｽﾜｰﾄﾞ
        비밀번호 새비밀번호 비밀번호_확인 contraseña CONTRASEÑA nuevaContraseña contrasena_usuario clave clave_usuario
        senha novaSenha novasenha senha_do_banco SENHA_SMTP confirmar_senha senhaAtual senha_hash mot_de_passe
        motDePasse motdepasse nouveau-mot-de-passe mdp Passwort Kennwort Datenbankkennwort neuesPasswort parola
        wachtwoord nieuwWachtwoord şifre ŞİFRE sifre yeniŞifre kullanici_sifresi kata_sandi kataSandiBaru hasło haslo
        noweHasło mật_khẩu matKhau mat_khau_moi пароль ПАРОЛЬ новыйПароль пароль_пользователя كلمة_المرور
        كلمة_السر पासवर्ड नया_पासवर्ड lösenord heslo token_de_acceso chave_api ｐａｓｓｗｏｒｄ
        pw pw2 newpw oldpass pass1 user_pwd pin PIN2 payment_pin otp password1 new_password2 session_data
    """,
    "0171 2345678": """
        电话 手机号 联系电话 手机号码 電話番号 携帯番号
        전화번호 휴대폰번호 teléfono telefono_cliente numeroTelefono celular
        telefone téléphone numero_de_telephone Telefonnummer handynummer cellulare telefoonnummer telefon_numarası
        nomor_telepon no_hp numer_telefonu số_điện_thoại soDienThoai телефон номер_телефона رقم_الهاتف मोबाइल_नंबर
        身份证号 マイナンバー 주민등록번호 cédula cpf_cliente
        numero_passeport Steuernummer tc_kimlik_no nik cccd снилс
        رقم_الهوية आधार_संख्या Kontonummer
    """,
    "Ilse Vormbrock": """
        姓名 客户姓名 收件人 氏名 名前 이름
        성명 nombre_completo apellidos nombreCliente nome_completo nome_do_cliente prénom
        nom_client Vorname Kundenname cognome achternaam ad_soyad nama_lengkap imię nazwisko họ_tên hoTen фамилия имя
        ФИО الاسم_الكامل नाम customer recipient ship_to billing_name destinatario
    """,
    "Lindenweg 12, Bonn": """
        地址 收货地址 住所 주소 dirección direccion_envio
        endereço adresse_livraison Lieferadresse Straße indirizzo adres
        alamat ulica địa_chỉ адрес_доставки العنوان पता ship_to shipTo line1 line_2 deliver_to
    """,
    "1984-07-21": """
        出生日期 生年月日 생년월일 fecha_de_nacimiento fechaNacimiento data_nascimento date_de_naissance Geburtsdatum
        data_di_nascita geboortedatum doğum_tarihi tanggal_lahir data_urodzenia ngày_sinh дата_рождения تاريخ_الميلاد
        जन्म_तिथि
    """,
}
FORMS = [
    lambda key, value: {"a": [{key: value}]},
    lambda key, value: {unicodedata.normalize("NFD", key): value},
    lambda key, value: json.dumps({key: value}),
    lambda key, value: json.dumps({key: value}, ensure_ascii=False),
    lambda key, value: repr(json.dumps({key: value}, ensure_ascii=False).encode()),
    lambda key, value: urlencode({"page": 2, key: value}),
    lambda key, value: f"saved {key}={value!r}",
    lambda key, value: f"{key}: {value}",
    lambda key, value: f"保存，{key}：{value}。",
    lambda key, value: f'id,{key}\n7,"{value}"\n',
    lambda key, value: f"UPDATE t SET \"{key}\" = '{value}' WHERE id = 7",
    lambda key, value: {"statement": f'INSERT INTO t (id, "{key}") VALUES (?, ?)', "params": [7, value]},
]
ORDINARY_KEYS = """
    密码长度 密码错误次数 文件名 商品名称 ファイル名
    파일이름 clave_producto clave_primaria nombre_archivo nombre_usuario
    longitud_contraseña senha_alterada_em senha_id tipo_telefone nom_fichier nombre_de_pages Dateiname Benutzername
    имя_файла длина_пароля id_cliente resenha parola_chiave via ad_id bypass compass spin deadline1 telemetry
"""
CASES = [
    "登录失败，用户名：ann，密码：«Vb7tqLm»，请重试",
    "您的密码是«Vb7tqLm»，请保存",
    "パスワードは«Vb7tqLm»です",
    "パスワード＝「«Vb7tqLm»」",
    "비밀번호는 «Vb7tqLm» 입니다",
    "验证码：«482913»",
    "姓名：«张伟»，电话：«13812345678»，订单：1042",
    "Mot de passe\u00a0: «Vb7tqLm»",
    "le mot de passe est «Vb7tqLm»",
    "la contraseña es «Vb7tqLm!»",
    "Contraseña del usuario: «Vb7tqLm»",
    "Fecha de nacimiento: «21 de julio de 1984»",
    "login com senha «Vb7tqLm» falhou",
    "Das Passwort lautet «Vb7tqLm».",
    "вход с паролем «Vb7tqLm» отклонён",
    "Пароль: «Vb7tqLm»",
    "Mật khẩu: «Vb7tqLm»",
    "كلمة المرور: «Vb7tqLm»",
    "<senha>«Vb7tqLm»</senha>",
    '<input name="contraseña" value="«Vb7tqLm»">',
    "contrase&ntilde;a=«Vb7tqLm»",
    "app --senha «Vb7tqLm» --porta 80",
    "Senha incorreta: tente novamente",
    "Passwort: darf nicht leer sein",
    "Неверный пароль: попробуйте снова",
    "密码：不能为空",
    "密码错误，还有3次机会",
    'senha = request.form["senha"]',
    "adresse_ip=10.0.0.7 地址：https://shop.example.com/a",
    {"senha": ["Este campo é obrigatório."], "密码": "密码不能为空", "telefone": None},
    {"nombre": Hide("Inés"), "teléfono": Hide("612345678"), "producto": {"nombre": "Taza"}},
    {"table": "clientes", "after": {"id": 7, "nome": Hide("Inês"), "cidade": Hide("Porto")}},
    {"customer": 7, "recipient": "cus_9f8e7d", "ship_to": "WH-7", "line1": "x = 1", "user": "User 42"},
    {"customer": Hide("Ana de la Cruz"), "recipient": Hide("张伟"), "line1": Hide("7 Teasel Ct")},
]


@pytest.mark.parametrize("value", KEYS)
def test_a_field_is_known_in_every_language_and_form(redact, value):
    forms = [form(key, value) for key in KEYS[value].split() for form in FORMS]
    telling_part = max(value.replace("$", " ").split(), key=len)

    assert [form for form in forms if telling_part in str(redact(form))] == []


def test_a_field_about_something_else_keeps_its_value(redact):
    fields = dict.fromkeys(ORDINARY_KEYS.split(), "abc 1234567")

    assert redact(fields) == fields


@pytest.mark.parametrize("case", CASES, ids=str)
def test_exactly_the_sensitive_parts_are_masked(redact, case):
    assert_masks_the_marks(redact, case)


def test_a_query_string_a_form_and_its_dictionary_agree(redact):
    phrases = [phrase for phrase, kind in _vocabulary.PHRASES.items() if kind in SENSITIVE]
    names = [
        *phrases,
        *_languages.SPELLINGS,
        *_vocabulary.FORM_SECRETS,
        "card[number]",
        "user[password][first]",
        "page",
    ]
    disagreements = []
    for name in names:
        for value in ("q7Zt0kVb3LmXw9Rc2Hs5Ja", "4929 1834 5521 0077"):
            first, last = urlencode({name: value, "n": 1}), urlencode({"n": 1, name: value})
            forms = [f"/a?{first}", f"/a?{last}", first, last, {"request_body": {name: value}}]
            if len({bool(MASK.search(str(redact(form)))) for form in forms}) > 1:
                disagreements.append((name, value))

    assert disagreements == []
