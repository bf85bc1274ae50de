const slider = document.getElementById("opacity");
slider.oninput = () => document.documentElement.style.setProperty("--opacity", slider.value / 100);

for (const figure of document.querySelectorAll("#pictures figure")) {
  figure.onclick = () => figure.classList.toggle("enlarged");
  figure.onkeydown = (event) => event.key === "Enter" && figure.click();
}

// Colours are hard to tell apart, so the class under the pointer is named.
const pixel = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
for (const map of document.querySelectorAll(".panel img")) {
  map.onpointermove = map.onpointerdown = ({ offsetX, offsetY }) => {
    const x = Math.floor((offsetX * map.naturalWidth) / map.clientWidth);
    const y = Math.floor((offsetY * map.naturalHeight) / map.clientHeight);
    pixel.drawImage(map, x, y, 1, 1, 0, 0, 1, 1);
    const channels = [...pixel.getImageData(0, 0, 1, 1).data.slice(0, 3)];
    const colour = channels.map((value) => value.toString(16).padStart(2, "0")).join("");
    const entry = document.querySelector(`#legend [data-colour="#${colour}"]`);
    document.getElementById("pointed").textContent = entry ? `${map.alt}: ${entry.textContent}` : "";
  };
}
