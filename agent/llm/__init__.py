"""Models behind one protocol. Nothing here knows about code, drafts or surfaces.

Only the adapters import an SDK, and only `providers.connect` imports an adapter.
"""
