"""The stored format, which docs/format.md describes.

Writing goes from a working object, through `conversion`, to a record of the newest schema (`v2`), which `codec` packs.
Reading checks the bytes against the schema of their own version, and `migrations` brings the record up to date.
"""
