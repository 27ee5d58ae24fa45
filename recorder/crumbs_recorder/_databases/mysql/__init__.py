"""What the MySQL drivers have in common. MariaDB counts as MySQL."""
