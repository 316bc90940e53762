-- The version of occlua, which scripts read as occ.version.
return "0.1.0"
