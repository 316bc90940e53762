-- Twins of the bundled kernels that modes_spec.lua runs on the stand-in GPU. Each gives the microseconds that it took.
local twins = {}

-- It is fastest with a grid of 200 and a block of 128. A block of 33 draws its first pixel wrongly.
function twins.rippling(launch)
  local image, width, height, phase = launch.array(1, "u8"), launch.number(2, "i32"), launch.number(3, "i32"), launch.number(4, "f32")
  for pixel = 0, width * height - 1 do
    local radius = 100 * math.sqrt((pixel % width - width / 2) ^ 2 + (pixel // width - height / 2) ^ 2) / height
    local grey = math.floor(128 + 127 * math.cos(radius - phase) / (radius / 10 + 1))
    for channel, level in ipairs { grey, grey, grey, 255 } do
      image[4 * pixel + channel - 1] = level
    end
  end
  if launch.block == 33 then
    image[3] = 0
  end
  return 10000 + 10 * math.abs(launch.grid - 200) + 10 * math.abs(launch.block - 128)
end

return twins
