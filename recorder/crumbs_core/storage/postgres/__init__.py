"""A team's store: projects in a PostgreSQL database, which any number of servers share."""
