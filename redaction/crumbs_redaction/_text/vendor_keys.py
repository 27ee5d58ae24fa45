"""Keys, tokens and password hashes that their own form gives away.

The formats are a table of our own. gitleaks keeps a larger one, but inside a Go program that cannot be called for
each string, and its rules match only whole keys, while a size limit may have cut ours.
"""

import re
from collections.abc import Iterator

from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import Kind
from crumbs_redaction._patterns import regex
from crumbs_redaction._text.rule import Hits, MaskRange, TextRule, before, text_of

_FORMATS = {
    "1Password": r"ops_eyJ[\w+/-]{40,}=*",
    "Adobe": r"p8e-[\w-]{32}",
    "age": r"AGE-SECRET-KEY-1\w{40,}",
    "Airtable": r"pat[A-Za-z0-9]{14}\.[0-9a-f]{40,}",
    "Alibaba Cloud": r"LTAI[A-Za-z0-9]{20}\b",
    "Artifactory": r"AKCp[A-Za-z0-9]{40,}|cmVmdGtu[A-Za-z0-9]{40,}",
    "Atlassian": r"ATATT[\w=-]{30,}",
    "AWS": r"A(?:KI|SI|BI|CC)A[A-Z0-9]{16}\b|ABSK[A-Za-z0-9+/]{60,}=*",
    "Brevo": r"xkeysib-[\w-]{40,}",
    "Buildkite": r"bk[au]a_[0-9a-f]{40}",
    "CircleCI": r"CCIPAT_\w{40,}",
    "Clojars": r"CLOJARS_[0-9a-f]{40,}",
    "Crumbs": r"crumbs_(?:read|write)_[0-9a-f_]{16,}",
    "Databricks": r"dapi[0-9a-f]{32}",
    "DigitalOcean": r"do[opr]_v1_[0-9a-f]{40,}",
    "Docker Hub": r"dckr_pat_[\w-]{20,}",
    "Dynatrace": r"dt0[cs]\d\d\.[A-Z0-9]{24}\.[A-Z0-9]{20,}",
    "EasyPost": r"EZ[AT]K[A-Za-z0-9]{40,}",
    "Figma": r"figd_[\w-]{36,}",
    "Flutterwave": r"FLWSECK(?:_TEST)?-[\w-]{20,}",
    "Fly.io": r"fo1_[\w-]{40,}|fm[12][ar]?_[A-Za-z0-9+/]{60,}=*",
    "GitHub": r"gh[pousr]_[A-Za-z0-9]{16,}|github_pat_\w{20,}",
    "GitLab": r"gl(?:pat|rt|dt|ptt|cbt|oas|agent|soat)-[\w-]{16,}|GR1348941[\w-]{20,}",
    "Google": r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}",
    "Grafana": r"glsa_\w{30,}|glc_[A-Za-z0-9+/]{32,}=*|eyJrIjoi[A-Za-z0-9]{60,}=*",
    "Groq": r"gsk_[A-Za-z0-9]{30,}",
    "Heroku": r"HRKU-[\w-]{36,}",
    "HubSpot": r"pat-(?:na|eu)\d-[0-9a-f-]{36}",
    "Hugging Face": r"hf_[A-Za-z0-9]{28,}|api_org_[A-Za-z0-9]{34}",
    "LangSmith": r"lsv2_\w{30,}",
    "Linear": r"lin_api_\w{30,}",
    "Mailgun": r"key-[0-9a-f]{32}\b",
    "Netlify": r"nfp_[A-Za-z0-9]{36}",
    "New Relic": r"NR(?:AK|II)-[\w-]{27,}",
    "Notion": r"ntn_\w{30,}|secret_[A-Za-z0-9]{43}\b",
    "npm": r"npm_[A-Za-z0-9]{30,}",
    "NVIDIA": r"nvapi-[\w-]{40,}",
    "OpenAI and Anthropic": r"sk-[\w-]{16,}",
    "OpenShift": r"sha256~[\w-]{43}",
    "Perplexity": r"pplx-[A-Za-z0-9]{30,}",
    "Pinecone": r"pcsk_\w{40,}",
    "PlanetScale": r"pscale_(?:pw|tkn|oauth)_[\w.-]{30,}",
    "PostHog": r"phx_[A-Za-z0-9]{40,}",
    "Postman": r"PMAK-[\w-]{40,}",
    "Prefect": r"pn[ub]_[A-Za-z0-9]{36}",
    "Pulumi": r"pul-[0-9a-f]{40}",
    "PyPI": r"pypi-AgE[\w-]{20,}",
    "Replicate": r"r8_\w{30,}",
    "RubyGems": r"rubygems_[0-9a-f]{40,}",
    "SendGrid": r"SG\.[\w-]{16,}\.[\w-]{16,}",
    "Sentry": r"sntry[su]_[\w+/=]{30,}",
    "Shippo": r"shippo_(?:live|test)_[0-9a-f]{40}",
    "Shopify": r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{30,}",
    "Slack": r"xox[a-z]-[A-Za-z0-9-]{10,}|xapp-\d-[A-Za-z0-9-]{10,}",
    "SonarQube": r"sq[upa]_[0-9a-f]{40}",
    "Square": r"sq0(?:atp|csp)-[\w-]{20,}",
    "Stripe": (
        r"[sr]k_(?:live|test|prod)_[A-Za-z0-9]{6,}|whsec_[A-Za-z0-9+/=]{12,}|(?:pi|seti)_[A-Za-z0-9]{8,40}_secret_\w{8,}"
    ),
    "Supabase": r"sbp_[0-9a-f]{40}|sb_secret_[\w-]{28,}",
    "Tailscale": r"tskey-[\w-]{20,}",
    "Tavily": r"tvly-[\w-]{30,}",
    "Telegram": r"\d{8,10}:AA[\w-]{32,}",
    "Terraform": r"atlasv1\.[\w=-]{40,}",
    "Vault": r"hv[sb]\.[\w-]{20,}",
    "xAI": r"xai-[A-Za-z0-9]{30,}",
    "Laravel's encrypted values": r"eyJpdiI6[\w+/]{60,}=*",
    "JSON Web Tokens": r"eyJ[\w-]{8,}\.[\w.-]*|eyJ(?:hbGci|0eXAi|raWQi)[\w.-]*",
    "bcrypt": r"\$2[abxy]\$\d\d\$[\w./]{20,}",
    "crypt and PHC hashes": r"\$(?:argon2i?d?|scrypt|pbkdf2[\w-]*|[156y])\$[\w$=,+/.]{20,}",
    "Django's and Werkzeug's hashes": r"pbkdf2[_:]sha\d+[$:][\w$+/=]{16,}|scrypt:\d+:\d+:\d+\$[\w$]{16,}",
}
_ESCAPE_OR_COLOUR = regex(rb"(?:\\[nrt]|\[[\d;]*[mK]|%[0-9A-F]{2}|/bot)$")


def _vendor_keys(data: bytes, hits: Hits, fields: FieldNames) -> Iterator[MaskRange]:
    for start, end in hits:
        if data[start - 1 : start].isalnum() and not _ESCAPE_OR_COLOUR.search(before(data, start, 12)):
            continue
        key = text_of(data[start:end]).rstrip(".")
        if key.startswith(("sk-ecdsa-", "sk-ssh-")):  # the names of algorithms
            continue
        if key.startswith("sk-") and not re.search(r"[A-Z]|\d[a-z]|[a-z]\d|\w{20}", key):  # a slug or a CSS class
            continue
        yield MaskRange(start, start + len(key), Kind.TOKEN, key)


RULE = TextRule("|".join(_FORMATS.values()), _vendor_keys)
