"use strict";

for (const button of document.querySelectorAll(".save")) {
  button.onclick = () => {
    const svg = new XMLSerializer().serializeToString(button.closest("figure").querySelector("svg"));
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
    link.download = button.dataset.file;
    link.click();
  };
}

const DISC = 0, RING = 1, LINE = 2;

// shapesOf unpacks a frame; see the type film in animation.go.
function shapesOf(film, frame) {
  const layout = film.layouts[frame[0]], shapes = [];
  for (let i = 0, at = 1; i < layout.length; i += 4) {
    const [form, colour, trail, count] = layout.slice(i, i + 4);
    const fill = film.colours[colour && 1 + (colour - 1) % (film.colours.length - 1)];
    shapes.push({ form, colour, fill, trail, radius: frame[at], xy: frame.slice(at + 1, at += 1 + 2 * count) });
  }
  return shapes;
}

function decode(film) {
  film.frames.forEach((frame, i) => {
    const previous = film.frames[i - 1];
    if (previous?.[0] === frame[0]) for (let k = 1; k < frame.length; k++) frame[k] += previous[k];
  });
  return film.frames.map(frame => shapesOf(film, frame));
}

// centre is the mean of a frame's coloured points.
function centre(shapes) {
  let x = 0, y = 0, n = 0;
  for (const { colour, xy } of shapes) {
    for (let i = 0; colour && i < xy.length; i += 2, n++) { x += xy[i]; y += xy[i + 1]; }
  }
  return [x / (n || 1), y / (n || 1)];
}

// A Camera maps the film's coordinates to the canvas's CSS pixels.
class Camera {
  constructor(canvas, [x, y], width, height) {
    this.w = canvas.clientWidth;
    this.h = canvas.clientHeight;
    this.zoom = Math.min(this.w / width, this.h / height);
    this.left = x - this.w / 2 / this.zoom;
    this.top = y + this.h / 2 / this.zoom;
  }
  x(x) { return (x - this.left) * this.zoom; }
  y(y) { return (this.top - y) * this.zoom; }
}

// drawGrid draws lines at round coordinates and labels them.
function drawGrid(g, camera, film) {
  const wanted = 70 / camera.zoom * film.unit, decade = 10 ** Math.floor(Math.log10(wanted));
  const step = decade * [1, 2, 5, 10].find(k => k * decade >= wanted);
  const each = (axis, from, pixels, mark) => {
    const first = Math.ceil((film.origin[axis] + from * film.unit) / step);
    for (let k = 0; k <= pixels / 70; k++) {
      const value = (first + k) * step;
      mark((value - film.origin[axis]) / film.unit, String(+value.toPrecision(10)));
    }
  };
  const mark = (label, x, y, ...line) => {
    g.fillStyle = "#0000001a";
    g.fillRect(...line);
    g.fillStyle = "#5b616b";
    g.fillText(label, x, y);
  };
  g.font = "11px system-ui, sans-serif";
  each(0, camera.left, camera.w, (x, label) =>
    mark(camera.x(x) > 24 ? label : "", camera.x(x) + 3, camera.h - 4, camera.x(x), 0, 1, camera.h));
  each(1, camera.top - camera.h / camera.zoom, camera.h, (y, label) =>
    mark(label, 3, camera.y(y) - 3, 0, camera.y(y), camera.w, 1));
}

function drawShape(g, camera, { form, fill, radius, xy }) {
  const r = radius * camera.zoom;
  g.fillStyle = g.strokeStyle = fill;
  g.lineWidth = Math.max(1.5, form === LINE ? 2 * r : 0);
  g.beginPath();
  for (let i = 0; i < xy.length; i += 2) {
    const x = camera.x(xy[i]), y = camera.y(xy[i + 1]);
    if (form === DISC || form === RING) {
      g.moveTo(x + Math.max(r, 2), y);
      g.arc(x, y, Math.max(r, 2), 0, 2 * Math.PI);
    } else {
      g.lineTo(x, y);
    }
  }
  if (form === RING || form === LINE) g.stroke(); else g.fill();
}

// Where frames were left out, a line between the rest could cross a wall, so trails are dotted.
function drawTrails(g, camera, trailed, now, dotted) {
  g.globalAlpha = 0.45;
  g.lineWidth = 1.2;
  trailed[now].forEach((shape, k) => {
    g.strokeStyle = shape.fill;
    g.beginPath();
    for (let i = 0; i <= now; i++) {
      const xy = trailed[i][k]?.xy;
      if (xy && dotted) g.rect(camera.x(xy[0]) - 0.5, camera.y(xy[1]) - 0.5, 1, 1);
      else if (xy) g.lineTo(camera.x(xy[0]), camera.y(xy[1]));
    }
    g.stroke();
  });
  g.globalAlpha = 1;
}

function animate(figure) {
  const [canvas, play, scrub, clock, speed, follow, data] =
    ["canvas", ".play", ".scrub", "output", "select", ".follow", "script"].map(q => figure.querySelector(q));
  const film = JSON.parse(data.textContent), g = canvas.getContext("2d");
  const frames = decode(film), scenery = shapesOf(film, film.scenery), last = frames.length - 1;
  const trailed = frames.map(shapes => shapes.filter(s => s.trail)), centres = frames.map(centre);
  let sum = 0;
  const steps = film.steps.map(n => sum += n);
  const [left, bottom, right, top] = film.whole;
  const picture = new Image();

  let position = 0, playing = false, before = 0;

  function draw() {
    const now = Math.round(position), ratio = devicePixelRatio;
    canvas.width = canvas.clientWidth * ratio;
    canvas.height = canvas.clientHeight * ratio;
    if (!canvas.width) return;
    g.scale(ratio, ratio);
    g.lineCap = g.lineJoin = "round";
    // The camera averages nearby frames so that it does not shake with the gait.
    const reach = Math.min(now, last - now, 8), around = centres.slice(now - reach, now + reach + 1);
    const aim = [0, 1].map(k => {
      const lag = around.reduce((total, c) => total + c[k], 0) / around.length - centres[now][k];
      return centres[now][k] + Math.max(-film.near / 6, Math.min(lag, film.near / 6));
    });
    const camera = follow.checked ? new Camera(canvas, aim, film.near, film.near * 2 / 3)
      : new Camera(canvas, [(left + right) / 2, (bottom + top) / 2], 1.12 * (right - left), 1.12 * (top - bottom));
    if (picture.naturalWidth) {
      const [l, b, r, t] = film.edges;
      g.imageSmoothingEnabled = picture.naturalWidth > (r - l) * camera.zoom;
      g.drawImage(picture, camera.x(l), camera.y(t), (r - l) * camera.zoom, (t - b) * camera.zoom);
    }
    drawGrid(g, camera, film);
    for (const shape of scenery) drawShape(g, camera, shape);
    const behind = frames[now].findIndex(shape => shape.colour);
    frames[now].forEach((shape, i) => {
      if (i === Math.max(behind, 0)) drawTrails(g, camera, trailed, now, film.picture && film.steps[1] > 1);
      drawShape(g, camera, shape);
    });
    scrub.value = now;
    const digits = Math.max(0, Math.min(6, 3 - Math.floor(Math.log10(steps[last] * film.dt || 1))));
    clock.value = film.dt ? (film.start + steps[now] * film.dt).toFixed(digits) + " s" : "step " + steps[now];
  }

  function tick(time) {
    if (!playing) return;
    position = Math.min(last, position + Math.max(0, time - before) / 1000 * speed.value * last / film.seconds);
    before = time;
    draw();
    if (position < last) request = requestAnimationFrame(tick); else setPlaying(false);
  }

  let request = 0;
  function setPlaying(on) {
    playing = on;
    play.textContent = on ? "Pause" : "Play";
    cancelAnimationFrame(request);
    if (!on) return;
    if (position >= last) position = 0;
    before = performance.now();
    request = requestAnimationFrame(tick);
  }

  // The page opens on the last frame, which shows the whole trail.
  position = scrub.max = last;
  follow.checked = film.follow;
  follow.parentElement.hidden = !film.near || film.near >= Math.max(right - left, top - bottom) && !film.follow;
  if (!film.follow && top - bottom > 0.8 * (right - left)) canvas.style.aspectRatio = "8 / 7";
  play.onclick = canvas.onclick = () => setPlaying(!playing);
  scrub.oninput = () => { setPlaying(false); position = +scrub.value; draw(); };
  follow.onchange = picture.onload = draw;
  if (film.picture) picture.src = "data:image/png;base64," + film.picture;
  addEventListener("resize", draw);
  draw();
}

document.querySelectorAll(".animation").forEach(animate);
