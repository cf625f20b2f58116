"""Reading a result for a question: its clock, contacts, atoms and pairs, in pieces of bounded size."""
