// The views of browser_controls.py. What must not be saved with the notebook travels in messages, not in the model.
const PIECE_BYTES = 2_000_000;
const INPUT_METHOD_KEY = 229;

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function follow(model, name, show) {
  show(model.get(name));
  model.on(`change:${name}`, () => show(model.get(name)));
}

function labelledInput(model, el, properties) {
  const id = `ek-${Math.random().toString(36).slice(2)}`;
  add(el, "label", { htmlFor: id, textContent: model.get("description") });
  const input = add(el, "input", { id, autocomplete: "off", ...properties });
  follow(model, "placeholder", (text) => (input.placeholder = text));
  return input;
}

function button(model, el) {
  return add(el, "button", { className: "jupyter-button", textContent: model.get("description") });
}

const views = {
  key(model, el) {
    const input = labelledInput(model, el, { type: "password" });
    input.onchange = () => {
      if (input.value.trim()) model.send({ text: input.value });
      input.value = "";
    };
  },

  message(model, el) {
    const input = labelledInput(model, el, { type: "text" });
    follow(model, "value", (text) => (input.value = text));
    input.onchange = () => {
      model.set("value", input.value);
      model.save_changes();
    };
    input.onkeydown = (event) => {
      // In Chinese and Japanese input methods, Enter also picks a word. Safari ends the composition before it
      // reports that key, which only its code then gives away.
      if (event.key !== "Enter" || event.isComposing || event.keyCode === INPUT_METHOD_KEY) return;
      event.preventDefault();
      model.send({ text: input.value });
      input.value = "";
    };
  },

  shortcuts(model, el) {
    // An input method leaves a read-only field alone. JupyterLab would take its keys for commands.
    const input = labelledInput(model, el, { type: "text", readOnly: true });
    input.dataset.lmSuppressShortcuts = "true";
    input.onkeydown = (event) => {
      if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
      const letter = /^([a-z])$/i.exec(event.key) ?? /^Key([A-Z])$/.exec(event.code);
      if (letter) model.send({ text: letter[1].toLowerCase() });
    };
  },

  language(model, el) {
    // A view is made before it is put in the page.
    let wizard;
    const shown = new ResizeObserver(() => {
      wizard = el.closest(".ek-wizard") ?? wizard;
      if (el.isConnected) wizard?.setAttribute("lang", model.get("texts").code);
    });
    shown.observe(el);
    return () => {
      shown.disconnect();
      wizard?.removeAttribute("lang");
    };
  },

  copy(model, el) {
    const made = button(model, el);
    made.onclick = async () => {
      try {
        await navigator.clipboard.writeText(model.get("text"));
        made.textContent = model.get("texts").done;
      } catch {
        made.textContent = model.get("texts").refused;
      }
      setTimeout(() => (made.textContent = model.get("description")), 3000);
    };
  },

  upload(model, el) {
    const made = button(model, el);
    const input = add(el, "input", { type: "file", accept: model.get("accept"), multiple: model.get("multiple") });
    input.style.display = "none";
    let received;
    model.on("msg:custom", () => received?.());
    made.onclick = () => input.click();
    input.onchange = async () => {
      made.disabled = true;
      let label = model.get("description");
      try {
        for (const file of input.files) {
          for (let start = 0; start === 0 || start < file.size; start += PIECE_BYTES) {
            made.textContent = `${model.get("texts").busy} ${Math.floor((100 * start) / (file.size || 1))}%`;
            const piece = await file.slice(start, start + PIECE_BYTES).arrayBuffer();
            await new Promise((resolve) => {
              received = resolve;
              model.send({ name: file.name, start, size: file.size }, undefined, [piece]);
            });
          }
        }
      } catch {
        label = model.get("texts").failed;
      }
      Object.assign(made, { disabled: false, textContent: label });
      input.value = "";
    };
  },
};

export default { render: ({ model, el }) => views[model.get("view")](model, el) };
