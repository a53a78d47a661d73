// The page for an iframe: one <step-fold>. The query gives its attributes, and the fragment more of them or its state.

import "./widget.js";

function show() {
  const element = document.createElement("step-fold");
  const isState = location.hash.startsWith("#/");
  const fragment = isState ? { state: location.hash } : location.hash.slice(1);
  for (const [name, value] of [...new URLSearchParams(location.search), ...new URLSearchParams(fragment)]) {
    // An address must not be able to set a handler or a style.
    if (/^(?!on[a-z]|style$)[a-z][\w-]*$/i.test(name)) element.setAttribute(name, value);
  }
  document.body.replaceChildren(element);
}

show();
addEventListener("hashchange", show);
