from flask import Flask
from flask_admin import Admin
from flask_admin.contrib.sqla import ModelView
from flask_sqlalchemy import SQLAlchemy

app = Flask(__name__)
app.config.update(SECRET_KEY="only for this benchmark", SQLALCHEMY_DATABASE_URI="sqlite:///shop.db")
db = SQLAlchemy(app)


class Category(db.Model):
    id = db.Column(db.Integer, primary_key=True)
    name = db.Column(db.String(80), nullable=False)

    def __str__(self):
        return self.name


class Product(db.Model):
    id = db.Column(db.Integer, primary_key=True)
    name = db.Column(db.String(80), nullable=False, unique=True)
    price = db.Column(db.Integer, nullable=False)
    notes = db.Column(db.String(200))
    category_id = db.Column(db.ForeignKey(Category.id), nullable=False)
    category = db.relationship(Category, backref="products")


class ProductView(ModelView):
    can_export = can_view_details = True
    column_list = form_columns = ("name", "price", "notes", "category")
    column_searchable_list = ("name",)


admin = Admin(app)
admin.add_views(ProductView(Product, db), ModelView(Category, db))

if __name__ == "__main__":
    with app.app_context():
        db.create_all()
        categories = [Category(name=name) for name in ("Kitchen", "Light", "Table")]
        for n in range(1, 61):
            name = f"{('kettle', 'lamp', 'mug')[n % 3]} {n}"
            db.session.add(Product(name=name, price=n * 3, notes="Boxed", category=categories[n % 3]))
        db.session.commit()
