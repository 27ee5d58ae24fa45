from fastapi import FastAPI
from sqladmin import Admin, ModelView
from sqladmin.authentication import AuthenticationBackend
from sqlalchemy import Column, ForeignKey, Integer, String, create_engine
from sqlalchemy.orm import Session, declarative_base, relationship

engine = create_engine("sqlite:///books.db")
Base = declarative_base()


class Author(Base):
    __tablename__ = "authors"
    id = Column(Integer, primary_key=True)
    name = Column(String, nullable=False)
    books = relationship("Book", back_populates="author")


class Book(Base):
    __tablename__ = "books"
    id = Column(Integer, primary_key=True)
    title = Column(String, nullable=False)
    subtitle = Column(String)
    pages = Column(Integer, nullable=False)
    author_id = Column(ForeignKey(Author.id))
    author = relationship(Author, back_populates="books")


class Login(AuthenticationBackend):
    async def login(self, request):
        form = await request.form()
        request.session["known"] = form["password"] == "correct horse battery"
        return request.session["known"]

    async def authenticate(self, request):
        return request.session.get("known", False)


class Authors(ModelView, model=Author):
    column_list = ("id", "name", "books")


class Books(ModelView, model=Book):
    column_list = ("id", "title", "pages", "author")
    column_searchable_list = ("title",)


app = FastAPI()
admin = Admin(app, engine, authentication_backend=Login("only for this benchmark"))
admin.add_view(Authors)
admin.add_view(Books)

if __name__ == "__main__":
    Base.metadata.create_all(engine)
    with Session(engine) as session, session.begin():
        authors = [Author(id=n, name=f"Author {n}") for n in range(1, 21)]
        for n in range(1, 61):
            title = f"The {('kettle', 'lamp', 'mug')[n % 3]}, part {n}"
            session.add(Book(id=n, title=title, subtitle="A novel", pages=100 + n, author=authors[n % 20]))
