"""What keeps a screen from being accessible."""

_FINDINGS = """async () => (await axe.run({ resultTypes: ["violations"] })).violations
  .filter(({ impact }) => ["serious", "critical"].includes(impact))
  .map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)}`)"""
_OVERFLOWS = "document.documentElement.scrollWidth > innerWidth"


async def barriers(tab, node_folder):
    """Serious axe findings and sideways scrolling: narrow and dark, then wide and light, which it is left as."""
    await tab.evaluate((node_folder / "node_modules/axe-core/axe.min.js").read_text())
    found = []
    for width, scheme in ((320, "dark"), (1360, "light")):
        await tab.set_viewport_size({"width": width, "height": 800})
        await tab.emulate_media(color_scheme=scheme)
        findings = await tab.evaluate(_FINDINGS) + ["overflows"] * await tab.evaluate(_OVERFLOWS)
        found += [(tab.url, scheme, finding) for finding in findings]
    return found
