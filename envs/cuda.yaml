channels:
  - conda-forge
dependencies:
  - python >=3.11
  - beautifulsoup4 >=4.13
  - filelock >=3.16
  - h5py >=3.12
  - llvmlite >=0.45
  - matplotlib-base >=3.9
  - numpy >=2.1
  - pandas >=2.2
  - pydantic >=2.10
  - pyyaml >=6
  - scikit-learn >=1.6
  - scipy >=1.14
  - seaborn-base >=0.13.2
  - threadpoolctl >=3.5
  - pytorch-gpu >=2.11
