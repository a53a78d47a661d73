import "stepfold";

const [axis, widget, output] = ["input", "step-fold", "output"].map((name) => document.querySelector(name));
axis.addEventListener("input", () => widget.setAttribute("axis", axis.value));
widget.addEventListener("result", ({ detail }) => (output.textContent = `The result is ${detail.outputs[0].data.join(", ")}.`));
