# torch comes from PyPI, whose Linux wheels bring CUDA with them. conda-forge's CUDA builds can be
# installed only where there is a driver, and a cluster's login node seldom has one.
channels:
  - conda-forge
dependencies:
  - python >=3.11
  - beautifulsoup4 >=4.13
  - charset-normalizer >=3.4
  - filelock >=3.16
  - fonttools >=4.53
  - h5py >=3.12
  - liac-arff >=2.5
  - llvmlite >=0.45
  - matplotlib-base >=3.9
  - numpy >=2.1
  - openpyxl >=3.1
  - pandas >=2.2
  - pillow >=11
  - psutil >=6
  - pyarrow >=18
  - pydantic >=2.10
  - pyyaml >=6
  - safetensors >=0.5
  - scikit-learn >=1.6
  - scipy >=1.14
  - seaborn-base >=0.13.2
  - threadpoolctl >=3.5
  - transformers >=5.17
  - pip
  - pip:
      - peft >=0.22
      - sentence-transformers >=6.3
      - torch >=2.11
