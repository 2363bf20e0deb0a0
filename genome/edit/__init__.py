"""The one road to a user's files: operations, a change set, a verdict, a journalled commit."""
