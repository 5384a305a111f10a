"""Imports a folder's files into a wiki, for an import or a sync's push."""
