"""An evening school: courses, lessons, enrolments and quizzes."""
