"""Get sound answers from language servers.

Knows nothing of the agent or the editor. Silence is never an answer, and nothing sleeps.
"""
