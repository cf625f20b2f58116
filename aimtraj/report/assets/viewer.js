// Balls and sticks on a 2D canvas, painted from the back, so that no WebGL is needed.

const STICK = 0.13; // Å; the width of a bond whose δ is 1, or unknown
const LONGEST = 7; // Å; a pair further apart than this meets across the box

class Viewer {
  /** `pick` takes the atom that is clicked, or null. */
  constructor(canvas, scene, pick) {
    Object.assign(this, { canvas, scene, count: scene.names.length, zoom: 1, screen: null });
    this.rotation = new DOMMatrix();
    this.state = { frame: 0, property: null, labels: "", contact: 0, marked: [], siteOnly: false };
    this.balls = new Map();
    let travel = 0;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      travel = 0;
    });
    canvas.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
      if (!buttons) return;
      const moved = Math.hypot(movementX, movementY);
      travel += moved;
      this.rotation = new DOMMatrix().rotateAxisAngle(movementY, movementX, 0, moved / 2).multiply(this.rotation);
      this.draw();
    });
    canvas.addEventListener("click", (event) => travel < 4 && pick(this.atomAt(event.offsetX, event.offsetY)));
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom = Math.min(40, Math.max(0.1, this.zoom * Math.exp(-event.deltaY / 600)));
      this.draw();
    });
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  update(changes) {
    Object.assign(this.state, changes);
    if ("siteOnly" in changes) this.fit();
    this.draw();
  }

  position(atom, frame = this.state.frame) {
    const at = 3 * (frame * this.count + atom);
    return this.scene.positions.subarray(at, at + 3);
  }

  value(property, atom, frame = this.state.frame) {
    return property.values[frame * this.count + atom];
  }

  /** Frame the atoms as they are when compact, so that a guest far away does not shrink the rest to a dot. */
  fit() {
    this.visible = [...this.scene.names.keys()].filter((atom) => !this.state.siteOnly || this.scene.site[atom]);
    const extents = this.scene.frames.map((_, frame) => {
      const points = this.visible.map((atom) => this.position(atom, frame));
      const centre = [0, 1, 2].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
      const reach = centre.map((middle, axis) => 1.2 + points.reduce((most, point) => Math.max(most, Math.abs(point[axis] - middle)), 0));
      return { centre, reach, size: Math.hypot(...reach) };
    });
    this.extent = extents.sort((a, b) => a.size - b.size)[Math.floor(extents.length / 3)];
  }

  atomAt(x, y) {
    const under = [...this.screen].filter(([, ball]) => Math.hypot(ball.x - x, ball.y - y) <= Math.max(ball.radius, 4));
    return under.sort((a, b) => b[1].z - a[1].z)[0]?.[0] ?? null;
  }

  color(atom) {
    const { property } = this.state;
    if (!property) return this.scene.colors[atom];
    const [low, high] = property.range, share = (this.value(property, atom) - low) / (high - low);
    return property.colors[Math.round(share * (property.colors.length - 1))] ?? "#bbbbbb";
  }

  /** A shaded ball of a colour, drawn once and then copied. */
  ball(color) {
    if (!this.balls.has(color)) {
      const image = new OffscreenCanvas(96, 96), context = image.getContext("2d");
      const light = context.createRadialGradient(34, 32, 2, 46, 46, 52);
      [[0, "#fff9"], [0.4, "#fff0"], [0.65, "#0000"], [1, "#0007"]].forEach((stop) => light.addColorStop(...stop));
      context.arc(48, 48, 46, 0, 2 * Math.PI);
      for (context.fillStyle of [color, light]) context.fill();
      context.strokeStyle = "#0008";
      context.lineWidth = 3;
      context.stroke();
      this.balls.set(color, image);
    }
    return this.balls.get(color);
  }

  label(atom) {
    const { labels, property } = this.state;
    if (labels === "name") return this.scene.names[atom];
    if (labels === "element" || !property) return this.scene.elements[atom];
    const value = this.value(property, atom), digits = property.range[1] - property.range[0] < 0.2 ? 3 : 2;
    return Number.isFinite(value) ? (+value.toFixed(digits)).toFixed(digits) : ""; // twice, so as never to show -0.00
  }

  draw() {
    if (!this.visible || !this.canvas.clientWidth) return;
    const { context, width, height } = surface(this.canvas);
    const { scene, state, rotation: m, extent: { centre, reach } } = this;
    const frame = scene.frames[state.frame], scale = this.zoom * Math.min(width / 2 / reach[0], height / 2 / reach[1], 70);
    const screen = (this.screen = new Map());
    for (const atom of this.visible) {
      const [x, y, z] = this.position(atom).map((value, axis) => value - centre[axis]);
      screen.set(atom, {
        x: width / 2 + scale * (m.m11 * x + m.m21 * y + m.m31 * z),
        y: height / 2 - scale * (m.m12 * x + m.m22 * y + m.m32 * z),
        z: scale * (m.m13 * x + m.m23 * y + m.m33 * z),
        radius: scale * scene.radii[atom],
      });
    }
    context.textAlign = "center";
    context.lineJoin = "round";
    const write = (text, x, y, ink, halo) => {
      Object.assign(context, { strokeStyle: halo, lineWidth: 3, fillStyle: ink });
      context.strokeText(text, x, y);
      context.fillText(text, x, y);
    };
    const length = (a, b) => Math.hypot(a.x - b.x, a.y - b.y, a.z - b.z);
    // From the surface of one ball to the surface of the other.
    const join = (a, b, ...style) => {
      const from = (0.9 * a.radius) / length(a, b), to = 1 - (0.9 * b.radius) / length(a, b), dx = b.x - a.x, dy = b.y - a.y;
      stroke(context, a.x + from * dx, a.y + from * dy, a.x + to * dx, a.y + to * dy, ...style);
    };

    const solids = [...screen].map(([atom, { x, y, z, radius }]) => [z, () => {
      const color = this.color(atom), dark = parseInt(color.slice(3, 5), 16) < 128; // green is most of brightness
      context.drawImage(this.ball(color), x - radius, y - radius, 2 * radius, 2 * radius);
      if (state.labels) write(this.label(atom), x, y, dark ? "white" : "black", color);
    }]);
    const orders = new Map(), bonds = scene.bondSets[frame.bonds];
    for (let k = 0; k < frame.orders.length; k += 3) orders.set(frame.orders[k] * this.count + frame.orders[k + 1], frame.orders[k + 2]);
    for (let k = 0; k < bonds.length; k += 2) {
      const a = screen.get(bonds[k]), b = screen.get(bonds[k + 1]), order = orders.get(bonds[k] * this.count + bonds[k + 1]) ?? 1;
      if (a && b) solids.push([(a.z + b.z) / 2, () => join(a, b, "#8a919b", Math.max(0.6, scale * STICK * order))]);
    }
    for (const [, paint] of solids.sort((a, b) => a[0] - b[0])) paint();

    let strongest = null;
    for (let k = 0; k < frame.lines.length; k += 4) {
      const [first, second, delta, contact] = frame.lines.subarray(k, k + 4), a = screen.get(first), b = screen.get(second);
      if (!a || !b || (contact >= 0 && contact !== state.contact) || length(a, b) > LONGEST * scale) continue;
      join(a, b, GREEN, Math.min(4, 1 + 30 * delta), [5, 3]);
      if (!strongest) strongest = [`δ ${delta.toFixed(3)}`, (a.x + b.x) / 2, (a.y + b.y) / 2 - 10];
    }
    if (strongest) write(...strongest, "#00694d", "white");
    for (const { x, y, radius } of state.marked.map((atom) => screen.get(atom)).filter(Boolean)) {
      Object.assign(context, { strokeStyle: "#e69f00", lineWidth: 3 });
      context.beginPath();
      context.arc(x, y, radius + 3, 0, 2 * Math.PI);
      context.stroke();
    }
  }
}
