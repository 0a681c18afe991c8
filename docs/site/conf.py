"""The configuration of the site that `make docs` builds with Sphinx.

Its source is the whole repository, so that a relative link means the same there and on the site.
A link to a file that is not a page, such as a PDF, becomes a download.
"""

import html
import inspect
import posixpath
import re
import textwrap
from pathlib import Path

from docutils import nodes
from math_core import LatexError, LatexToMathML
from sphinx.util import logging

import exactmaxent

DOCS = Path(__file__).parents[1]

project = "exactmaxent"
release = exactmaxent.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc"]
root_doc = "docs/index"
include_patterns = [
    "README.md",
    "CHANGELOG.md",
    "docs/**",
    "examples/**",
    "notebooks/**",
    "proofs/**",
]
exclude_patterns = [".*", "**/.*", "build"]

myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]
myst_heading_anchors = 4
nb_execution_mode = "off"  # the tests check the stored outputs
smartquotes = False  # it would turn the -- of a flag into a dash

default_role = "literal"
add_module_names = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"exactmaxent {release}"
html_css_files = ["site.css"]
html_static_path = ["site.css"]
html_extra_path = ["index.html"]
html_math_renderer = "mathml"
html_copy_source = False
html_show_copyright = False

_CONVERTER = LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)
_DOLLARS = re.compile(r"(\$\$?)(.+?)\1", re.DOTALL)
_PUNCTUATED = re.compile(r"<math>(?:(?!</math>).)*</math>[.,;:)]+")
_PARAMETER = re.compile(r"^(\w+(?:, \w+)*): (.*(?:\n .*)*)", re.MULTILINE)


def add_navigation(app, docname, source):
    """Make the sidebar from contents.md, which so stays plain Markdown."""
    if docname == root_doc:
        source[0] += _toctree("", ["self", "contents"])
        for section in (DOCS / "contents.md").read_text("utf-8").split("\n## ")[1:]:
            links = re.findall(r"^- \[(.*?)\]\((.*?)\.md\)", section, re.MULTILINE)
            entries = [f"{title} </{posixpath.normpath('docs/' + to)}>" for title, to in links]
            source[0] += _toctree(section.partition("\n")[0], entries)
    elif docname == "notebooks/README":
        source[0] += _toctree("", re.findall(r"\]\((.*?)\.ipynb\)", source[0]))


def _toctree(caption, entries):
    options = [":hidden:", f":caption: {caption}"] if caption else [":hidden:"]
    return "\n".join(["\n\n```{toctree}", *options, "", *entries, "```\n"])


def format_docstring(app, what, name, documented, options, lines):
    """Turn a docstring, which is plain text for `help()`, into reStructuredText."""
    prose, prompt, example = "\n".join(lines).partition(">>>")
    paragraphs = []
    for paragraph in re.sub(r"`.*?`|([*|\\])", _escape, prose).strip().split("\n\n"):
        paragraph = textwrap.dedent(paragraph.removeprefix("Parameters:\n"))
        if _PARAMETER.match(paragraph):
            paragraph = _PARAMETER.sub(_definition, paragraph)
        paragraphs.append(paragraph)
    if inspect.isfunction(documented):
        returned = re.findall(r"\w+", str(inspect.signature(documented).return_annotation))
        classes = [word for word in returned if word[0].isupper() and word in exactmaxent.__all__]
        if classes:
            links = " or ".join(f":class:`~exactmaxent.{word}`" for word in classes)
            paragraphs.append(f"See {links} for the result.")
    lines[:] = "\n\n".join([*paragraphs, prompt + example]).split("\n")


def _escape(match):
    return "\\" + match[1] if match[1] else match[0]


def _definition(match):
    names = ", ".join(f"`{name}`" for name in match[1].split(", "))
    return f"{names}\n    {' '.join(match[2].split())}"


def hide_misspelt(app, what, name, documented, options, signature, returned):
    """Leave out the catch-all that only serves to name a wrong keyword."""
    return signature and (signature.replace(", **misspelt", ""), returned)


def write_formula(translator, node):
    latex = node.astext().strip("`")  # GitHub also writes a formula as $`...`$
    translator.body.append(_mathml(latex, isinstance(node, nodes.math_block), node))
    raise nodes.SkipNode


def typeset_outputs(app, doctree, docname):
    """A derivation in a notebook is HTML with TeX in it, which Jupyter would typeset."""
    for node in doctree.findall(nodes.raw) if docname.startswith("notebooks/") else ():
        text = _DOLLARS.sub(
            lambda match: _mathml(html.unescape(match[2]), match[1] == "$$", docname), node.astext()
        )
        node[:] = [nodes.Text(text)]


def _mathml(latex, is_block, location):
    """Formulas are typeset during the build, so that a page needs no script and no network."""
    if "\\tag" in latex:
        latex = rf"\begin{{equation}}{latex}\end{{equation}}"
    try:
        mathml = _CONVERTER.convert_with_local_state(latex, displaystyle=is_block)
    except LatexError as error:
        logging.getLogger(__name__).warning("%s in %s", error, latex, location=location)
        return ""
    return f'<span class="displayed">{mathml}</span>' if is_block else mathml


def keep_punctuation(app, pagename, template, context, doctree):
    """Browsers would break a line between a formula and the full stop after it."""
    if "body" in context:
        context["body"] = _PUNCTUATED.sub(r'<span class="unbroken">\g<0></span>', context["body"])


def setup(app):
    app.connect("source-read", add_navigation)
    app.connect("autodoc-process-docstring", format_docstring)
    app.connect("autodoc-process-signature", hide_misspelt)
    app.connect("doctree-resolved", typeset_outputs)
    app.connect("html-page-context", keep_punctuation)
    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))
