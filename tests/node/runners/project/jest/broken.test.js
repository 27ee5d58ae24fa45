throw new SyntaxError("bad import");
