// Makes elements. A string among the children is always text, and never markup.
"use strict";
const dom = (() => {
  function fill(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
      if (value !== undefined) element.setAttribute(name, value);
    }
    element.append(...children);
    return element;
  }

  return {
    html: (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children),
    svg: (parent, tag, attributes = {}, ...children) =>
      parent.appendChild(fill(document.createElementNS(parent.namespaceURI, tag), attributes, children)),
  };
})();
