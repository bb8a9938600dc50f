"""Build with ``sphinx-build -W docs docs/_build``. Neither the build nor the site needs a network."""

from importlib.metadata import version as installed_version

project = "symbolic-nk"
author = "The symbolic-nk authors"
release = installed_version(project)

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx-mathjax-offline"]
exclude_patterns = ["_build"]

myst_enable_extensions = ["dollarmath"]
myst_fence_as_directive = ["math"]  # In a fence, GitHub leaves a formula's backslashes alone.
myst_heading_anchors = 3

default_role = "code"
add_module_names = False
autodoc_default_options = {"members": True, "special-members": "__call__"}
autodoc_inherit_docstrings = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = False  # It would repeat the text of "a, b : int" for each name.
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"{project} {release}"
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_show_copyright = False
