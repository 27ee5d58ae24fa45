"""Files in, bundles out: `file.py` opens them, `formats/` reads them, `driver.py` stores them."""
