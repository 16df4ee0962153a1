function acceptDrops(zone) {
  for (const type of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop") zone.control.files = event.dataTransfer.files;
    });
  }
}

document.querySelectorAll(".drop").forEach(acceptDrops);
