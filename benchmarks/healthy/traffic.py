"""What a visitor does on each site: browse, log in, search, edit, make mistakes, and ask for what is not there."""

from concurrent.futures import ThreadPoolExecutor

from .visitor import Visitor, fields_of

_LOGIN = {"username": "admin", "password": "correct horse battery"}
_WORDS = ["kettle", "blue", "Tea Pot", "nothing-like-it", "7", "lamp", "", "mug", "RED", "a b c", "café", "12.5"]


def _log_in(visitor: Visitor, path: str) -> None:
    visitor.submit(path, _LOGIN | {"password": "a wrong guess"}, 200)
    visitor.submit(path, _LOGIN)


def wagtail(visitor: Visitor) -> None:
    for n, word in enumerate(_WORDS, 1):
        visitor.browse("/", f"/products/item-{n}/", f"/search/?query={word}")
        if n % 3 == 0:
            visitor.browse("/products/", f"/products/?page={n // 6 + 1}")
            visitor.browse(f"/products/gone-{n}/", "/favicon.ico", status=404)
            visitor.browse("/old-shop/", f"/products/item-{n}", status=301)
            visitor.submit("/contact/", {"email": "not an address", "message": ""}, 200)
            visitor.submit("/contact/", {"email": f"visitor{n}@example.com", "message": f"About {word}"}, 200)
    visitor.ask("/admin/", 302)
    _log_in(visitor, "/admin/login/")
    for n, word in enumerate(_WORDS[:8], 1):
        visitor.browse(f"/admin/pages/{3 + n % 2}/", f"/admin/pages/search/?q={word}")
        publish = {"action-publish": "action-publish"} if n % 3 else {}
        visitor.submit(f"/admin/pages/{5 + n}/edit/", {"title": f"New {word} {n}", "price": f"{n * 7}.50"} | publish)
        visitor.ask(f"/products/item-{n}/")
        if n % 2:
            new = {"title": f"Added {n}", "slug": f"added-{n}", "price": str(n), "action-publish": "action-publish"}
            visitor.submit("/admin/pages/add/home/productpage/4/", new)
            visitor.browse("/admin/", f"/admin/pages/{5 + n}/history/")
    visitor.submit("/admin/pages/7/edit/", {"title": "", "price": "free"}, 200)
    visitor.submit("/admin/pages/8/edit/", {"slug": "renamed", "action-publish": "action-publish"})
    visitor.ask("/products/item-3/", 301)
    visitor.submit("/admin/pages/9/unpublish/", {})
    visitor.submit("/admin/pages/10/delete/", {})
    visitor.browse("/products/item-4/", "/products/item-5/", "/admin/pages/10/edit/", status=404)
    visitor.submit("/admin/redirects/add/", {"old_path": "/sale", "redirect_link": "https://example.com/sale"})
    visitor.browse("/admin/redirects/", "/admin/forms/", "/admin/forms/submissions/5/", "/admin/users/", "/products/")
    visitor.browse("/admin/images/", "/admin/documents/", "/admin/reports/site-history/", "/admin/account/")
    visitor.ask("/admin/logout/", 302, "POST", data={"csrfmiddlewaretoken": visitor.cookies["csrftoken"]})
    visitor.ask("/admin/pages/3/", 302)


def django_admin(visitor: Visitor) -> None:
    visitor.ask("/admin/", 302)
    _log_in(visitor, "/admin/login/")
    for n, word in enumerate(_WORDS, 1):
        visitor.browse(f"/admin/shop/product/?q={word}", f"/admin/shop/order/?status={('new', 'paid')[n % 2]}")
        visitor.submit(f"/admin/shop/product/{n}/change/", {"price": f"{n * n}.25", "tags": [1, 2, 3][: n % 4]})
        visitor.submit(f"/admin/shop/order/{n}/change/", {"status": "paid", "lines-0-quantity": n})
        if n % 2:
            visitor.submit("/admin/shop/product/add/", {"name": f"{word} {n}", "price": n, "category": n % 3 + 1})
            visitor.browse("/admin/", f"/admin/shop/product/?category__id__exact={n % 3 + 1}&o=2")
        if n % 3 == 0:
            visitor.submit("/admin/shop/product/add/", {"name": "", "price": "free"}, 200)
            visitor.submit(f"/admin/shop/order/{n}/delete/", {"post": "yes"})
            visitor.ask(f"/admin/shop/order/{n}/change/", 302)
            visitor.ask(f"/admin/shop/nothing-{n}/", 404)
    visitor.submit("/admin/shop/order/", {"action": "delete_selected", "_selected_action": [20, 21], "post": "yes"})
    visitor.submit("/admin/auth/group/add/", {"name": "Editors", "permissions": [1, 2, 3]})
    visitor.browse(
        "/admin/auth/user/", "/admin/auth/user/1/change/", "/admin/shop/product/1/history/", "/admin/jsi18n/"
    )
    visitor.ask("/admin/logout/", 200, "POST", data={"csrfmiddlewaretoken": visitor.cookies["csrftoken"]})


def rest_framework(visitor: Visitor) -> None:
    visitor.ask("/api/products/", 401)
    token = visitor.ask("/api/token/", 200, "POST", json=_LOGIN).json()["token"]
    visitor.headers["Authorization"] = f"Token {token}"
    for n, word in enumerate(_WORDS, 1):
        visitor.browse(f"/api/products/?search={word}", f"/api/products/{n}/", f"/api/orders/?page={n % 3 + 1}")
        new = {"name": f"{word} {n}", "price": f"{n**3}.00", "category": n % 3 + 1, "tags": [1, 2, 3][: n % 4]}
        made = visitor.ask("/api/products/", 201, "POST", json=new).json()
        change = {"stock": n * 10} if n % 4 else {"notes": None, "price": "3.10"}
        visitor.ask(f"/api/products/{n}/", 200, "PATCH", json=change)
        if n % 3 == 0:
            visitor.ask("/api/products/", 400, "POST", json={"name": "", "price": "free"})
            visitor.ask(f"/api/products/{made['id']}/", 200, "PUT", json=new | {"stock": 1})
            visitor.ask(f"/api/products/{made['id']}/", 204, "DELETE")
            visitor.browse(f"/api/products/{made['id']}/", "/api/orders/?page=99", status=404)
    visitor.browse("/api/", "/api/products/?format=api", "/api/products/1.json")
    visitor.ask("/api/products", 301)


def datasette(visitor: Visitor) -> None:
    visitor.browse("/", "/shop", "/-/versions.json")
    for n, word in enumerate(_WORDS, 1):
        visitor.browse(f"/shop/products/{n}", f"/shop/products.json?name__contains={word}&_size={n * 3}")
        visitor.ask(f"/shop/products?category={n % 3 + 1}&_facet=category&_sort=price")
        if n % 3 == 0:
            visitor.browse(f"/shop?sql=select+name+from+products+where+price+>+{n}", "/shop/products.csv", "/shop", "/")
            visitor.browse(f"/shop/products/{n}000", f"/shop/nothing{n}", status=404)
            visitor.ask("/shop/products/", 302)


def flask_admin(visitor: Visitor) -> None:
    visitor.browse("/admin/", "/admin/category/")
    for n, word in enumerate(_WORDS, 1):
        visitor.browse(f"/admin/product/?search={word}", f"/admin/product/details/?id={n}")
        visitor.submit(f"/admin/product/edit/?id={n}", {"price": n * n, "notes": word})
        if n % 2:
            visitor.submit("/admin/product/new/", {"name": f"New {word} {n}", "price": n, "category": n % 3 + 1})
            visitor.ask(f"/admin/product/?page={n % 3}&sort=1")
        if n % 3 == 0:
            visitor.submit("/admin/product/new/", {"name": "", "price": "free"}, 200)
            visitor.submit("/admin/product/new/", {"name": "mug 59", "price": 1, "category": 1}, 200)
            visitor.ask("/admin/product/delete/", 302, "POST", data={"id": n})
            visitor.ask(f"/admin/product/edit/?id={n}", 302)
            visitor.ask(f"/admin/nothing-{n}/", 404)
    visitor.ask("/admin/product/export/csv/")


def sqladmin(visitor: Visitor) -> None:
    visitor.ask("/admin/", 302)
    visitor.submit("/admin/login", _LOGIN | {"password": "a wrong guess"}, 400)
    visitor.submit("/admin/login", _LOGIN)
    for n, word in enumerate(_WORDS, 1):
        visitor.browse(f"/admin/book/list?search={word}", f"/admin/book/details/{n}", f"/admin/author/details/{n}")
        visitor.submit(f"/admin/book/edit/{n}", {"pages": n * 40, "subtitle": word, "save": "Save"})
        if n % 2:
            visitor.submit("/admin/book/create", {"title": f"{word} {n}", "pages": n, "author": n, "save": "Save"})
            visitor.browse("/admin/", f"/admin/author/list?page={n % 2 + 1}", "/admin/book/list?pageSize=50")
        if n % 3 == 0:
            visitor.submit("/admin/book/create", {"title": "", "pages": "many"}, 400)
            visitor.ask(f"/admin/book/delete?pks={n}", 200, "DELETE")
            visitor.browse(f"/admin/book/details/{n}", f"/admin/nothing-{n}/list", status=404)
    visitor.ask("/admin/book/export/csv")


def accounts(visitor: Visitor) -> None:
    """django-allauth's pages and django-import-export's, and then many requests at once."""
    for n in range(1, 7):
        first, second = f"first secret {n}", f"second secret {n}"
        new = {"username": f"reader{n}", "email": f"reader{n}@example.com", "password1": first}
        if n % 3 == 0:
            visitor.submit("/accounts/signup/", new | {"username": "reader1", "password2": "another"}, 200)
        visitor.submit("/accounts/signup/", new | {"password2": first})
        visitor.submit("/accounts/email/", {"email": f"other{n}@example.com", "action_add": ""})
        visitor.submit("/accounts/password/change/", {"oldpassword": first, "password1": second, "password2": second})
        visitor.submit("/accounts/logout/", {})
        if n % 2:
            visitor.submit("/accounts/password/reset/", {"email": new["email"]})
            visitor.submit("/accounts/login/", {"login": new["username"], "password": first}, 200)
    _log_in(visitor, "/admin/login/")
    for n, size in enumerate([3, 12, 5, 40, 2, 8, 1]):
        rows = [
            f"{row if n % 2 else ''},{_WORDS[row % 6]} {n},{row * 30},{'2020-01-02' * (row % 2)}" for row in range(size)
        ]
        csv = "\n".join(["id,title,pages,published", *rows[n % 2 :], *[",Broken,many,"] * (size == 1)])
        fields = fields_of(visitor.ask("/admin/library/book/import/")) | {"format": "0"}
        upload = {"import_file": ("books.csv", csv)}
        preview = visitor.ask("/admin/library/book/import/", 200, "POST", data=fields, files=upload)
        if size > 1:
            visitor.ask("/admin/library/book/process_import/", 302, "POST", data=fields_of(preview))
        visitor.submit("/admin/library/book/export/", {"format": "0"}, 200)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(visitor.ask, [f"/admin/library/book/?q={word}" for word in _WORDS]))
