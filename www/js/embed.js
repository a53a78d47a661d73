// The page for an iframe: one <step-fold>, with the query as its attributes and the fragment as its state.

import "./widget.js";

const element = document.createElement("step-fold");
for (const [name, value] of new URLSearchParams(location.search)) {
  // An address must not be able to set a handler or a style.
  if (/^(?!on[a-z]|style$)[a-z][\w-]*$/i.test(name)) element.setAttribute(name, value);
}
const follow = () => location.hash && element.setAttribute("state", location.hash);
follow();
addEventListener("hashchange", follow);
document.body.append(element);
